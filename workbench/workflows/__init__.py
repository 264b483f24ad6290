"""What the workbench does, as functions on a project. The commands and the screens only call these."""
