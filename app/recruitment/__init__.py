"""`howfar recruit`: what a study costs, and when to list it, free places, approve and pay."""
