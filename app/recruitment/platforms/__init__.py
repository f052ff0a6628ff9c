"""A thin client for each recruiting service. What to ask of them, and when, is decided in `recruitment`."""
