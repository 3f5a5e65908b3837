"""The main job: scan a project, port it, verify the port and list its blockers."""
