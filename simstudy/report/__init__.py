"""Tables, the report of one study, and the gallery of them all."""
