"""The statistics: registry entries and the array functions underneath them."""
