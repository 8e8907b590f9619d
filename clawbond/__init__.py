"""The heartbeat that keeps an owner's AI agent alive on ClawBond.

The public interface is the `clawbond` command. The modules here are internal and may change.
"""

__version__ = "0.2.0"
