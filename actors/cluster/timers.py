"""How long a node's actors wait for things, in seconds. One value, so that it can be passed in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timers:
    lease: float = 8  # a node that has not renewed its lease for this long counts as dead
    idle: float = 120  # an actor with nothing to do is retired
    heartbeat: float = 14  # a silent stream gets a blank line, up to a second later than this
    look_again: float = 0.5  # a reader without a log asks the store who has its turn
    statement: float = 10  # one read or write is given up, and perhaps sent again
    patience: float = 1  # a sender whose write keeps failing gets 503
    stall: float = 30  # readers are told that the store is holding up their turn
    hopeless: float = 60  # an embedded database that is still away calls for a restart

    @property
    def beat(self) -> float:
        """Between renewals. A dead node's turn runs again within one lease and one beat."""
        return self.lease / 4

    @property
    def unclaimed(self) -> float:
        """After this, a turn that no node has taken over is known to have lost its chatbot."""
        return self.lease * 3

    @property
    def peer_reply(self) -> float:
        """For a command that was forwarded to another node."""
        return self.lease * 3 / 4

    @property
    def peer_pulse(self) -> float:
        """Between an owner's signs of life to another node's readers, who allow for three."""
        return self.lease / 8
