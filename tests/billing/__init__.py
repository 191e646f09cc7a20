"""An example of a team's own app. The tests install it through WORKBENCH_EXTRA_APPS."""
