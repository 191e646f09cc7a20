"""Who is calling, and what they may do: credentials, the gate, `Access`, the evaluator and checks."""
