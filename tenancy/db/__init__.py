"""Written statements, bulk writes, locks and walks of the tree."""
