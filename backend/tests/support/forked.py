"""Runs the `pgvac` command in a fork of a process that has imported it, which saves seconds at each start."""

import multiprocessing
import os
import sys

import pgvac.cli

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pgvac.cli.serve"])


def _run(arguments, env, log, program):
    output = os.open(log, os.O_WRONLY)
    os.dup2(output, sys.stdout.fileno())
    os.dup2(output, sys.stderr.fileno())
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["pgvac", *map(str, arguments)]
    if program:
        os.chdir(log.parent)
        os.execv(program, sys.argv)
    pgvac.cli.main()


def start_pgvac(arguments, env, log, program=None):
    """`program` is another installation's command."""
    log.write_text("")
    process = _context.Process(target=_run, args=(arguments, env, log, program), daemon=True)
    process.start()
    return process
