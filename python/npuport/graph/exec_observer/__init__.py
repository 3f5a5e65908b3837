"""Recording a run, and the graph that is made of it."""
