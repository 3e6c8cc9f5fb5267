"""The course as files on a machine: a learner's copy, handouts and the readiness check."""
