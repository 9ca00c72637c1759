"""Grading of students' agents in worker processes.

`gradebook.grade` finds the submissions (`submissions`), and `supervisor` runs a `worker` process for each.
`protocol` defines what the two exchange, and `source_locations` finds the line that an error message cites.
`student_logs` rebuilds each student's log from the reported turns.
"""
