"""The view model that every suite of the measurement core shares."""
