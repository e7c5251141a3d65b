"""Where the coordinates may go: linear constraints, and the limits past which a path diverges."""

from dataclasses import dataclass, field

import numpy as np

from jackfit.core.arrays import Array, Mask

TOUCHING = 1e-12


@dataclass(frozen=True)
class Region:
    normals: Array  # (constraints, p): normals @ theta >= levels
    levels: Array
    approach: Array  # how much of the way to each one step may go; under 1, it is never reached
    lower: Array  # (samples, p), the limits
    upper: Array
    reach: Array  # (samples, p), the longest first step
    _faces: dict[bytes, Array] = field(default_factory=dict)

    def slack(self, theta: Array) -> Array:
        return theta @ self.normals.T - self.levels

    def touching(self, theta: Array) -> Mask:
        return self.slack(theta) <= TOUCHING

    def duals(self, held: Mask) -> Array:
        """(problems, p, constraints): the pseudo-inverse of each problem's held normals."""
        if len(self.levels) == 1:
            return np.asarray(held[:, None, :] * (self.normals.T / np.square(self.normals).sum()))
        duals = []
        for pattern in held:
            key = pattern.tobytes()
            if key not in self._faces:
                self._faces[key] = np.linalg.pinv(self.normals * pattern[:, None]) * pattern
            duals.append(self._faces[key])
        return np.array(duals)

    def binding(self, touching: Mask, gradient: Array) -> Mask:
        """The constraints that the gradient presses on."""
        pressing: Mask = (gradient[:, None] @ self.duals(touching))[:, 0] < 0
        return touching & pressing

    def projector(self, held: Mask) -> Array:
        """(problems, p, p): onto the directions that leave the held constraints as they are."""
        return np.eye(self.normals.shape[1]) - self.duals(held) @ self.normals

    def room(self, theta: Array, step: Array) -> Array:
        """The share of each step that can be taken."""
        rate = step @ self.normals.T
        slack = self.approach * np.maximum(self.slack(theta), 0)
        share: Array = np.where(rate < -TOUCHING / 10, slack / -rate, 1).min(-1, initial=1)
        return share

    def snapped(self, theta: Array) -> Array:
        """The nearest point on the constraints that these touch or cross."""
        if not len(self.levels) or not (touching := self.touching(theta)).any():
            return theta
        return theta - (self.duals(touching) @ self.slack(theta)[..., None])[..., 0]
