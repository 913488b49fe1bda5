"""The application: settings, plans, the engine, the command line and the GUI."""
