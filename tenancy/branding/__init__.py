"""Makes pages and mail look like the operator's product."""
