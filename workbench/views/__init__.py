"""Results as blocks of a document, which the commands, the screens and the report all show."""
