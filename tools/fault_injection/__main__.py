"""`python -m tools.fault_injection`: see docs/deployment.md."""

import argparse
import signal
import subprocess
import sys

from tools.fault_injection.installation import SETUPS, create_installation
lazy from tools.fault_injection import large_import, runner


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tools.fault_injection", description="Run the fault drill."
    )
    parser.add_argument("--setup", choices=SETUPS, help="default: one after the other")
    parser.add_argument("--faults", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the files, faults and pauses")
    parser.add_argument("--minutes", type=float, default=25, help="to cause them in (default: 25)")
    parser.add_argument(
        "--million", action="store_true", help="no faults: sign in during a million-row import"
    )
    options = parser.parse_args()
    if not options.setup:  # Django can be set up only once in a process
        command = [sys.executable, "-m", "tools.fault_injection", *sys.argv[1:], "--setup"]
        sys.exit(max([abs(subprocess.call([*command, setup])) for setup in SETUPS]))

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with create_installation(options.setup) as site:
        client = site.create_office_client()
        site.setup_django()
        if options.million:
            passed = large_import.run_large_import(site, client)
        else:
            passed = runner.run_drill(site, client, options.faults, options.seed, options.minutes)
        if not passed:
            for process in site.processes:
                print(process.log.read_text()[-5000:], file=sys.stderr)
    sys.exit(not passed)


main()
