"""What is made from a scene's truth: its report, its focus results and the export."""
