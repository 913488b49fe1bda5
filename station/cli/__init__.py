"""The `station` command. Modules here import the heavy libraries inside each command."""
