"""The endpoints that OpenID Connect and OAuth define, and the tokens that they deal in."""
