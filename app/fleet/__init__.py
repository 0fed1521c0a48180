"""Jobs on other machines. Temporal says when a worker should ask for one; all else goes to the server by HTTP."""
