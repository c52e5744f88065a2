-- What wrk provides and calls, and the counter that it reads from a thread.
read_globals = { "wrk" }
globals = { "setup", "init", "request", "response", "done", "unexpected" }
