"""From rows of cells to documents or counts, whatever format the rows came in."""
