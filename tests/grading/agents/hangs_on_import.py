"""A submission that publishes its process id, as the target of the symbolic link PID_LINK, and then hangs."""

import os

os.symlink(str(os.getpid()), os.environ["PID_LINK"])
while True:
    pass
