"""How badly topics explain a document, against how well they explain ordinary ones."""
