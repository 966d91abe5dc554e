"""Tables, and the report of one study."""
