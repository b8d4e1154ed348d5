"""Where rays that may start anywhere, even inside glass, next cross the surface of a part, and what lies beyond it."""

import taichi as ti

from simloupe.kernels.annotations import Array, Value, Vec3
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import filled, load
from simloupe.kernels.raymarch.fields import FOLLOWING, MATERIAL, NODE, PER_SLOPE, SHAPING, Program
from simloupe.kernels.raymarch.packets import Packet, greatest, least, length
from simloupe.kernels.raymarch.tracing.scattering import unit

GLOSS, METAL, GLOW, INDEX = range(3, 7)  # of a material
_CROSSING, _NORMAL, _BEYOND = range(3)  # the purposes of a walk through the parts
_CORNERS_UPWARD = ti.Vector([0b1001, 0b1100, 0b1010])  # of a tetrahedron, with a bit for each
# How far past zero a field must go, in grains. Across the mouth of a flush cut it touches zero, and nothing is there.
_OVERSHOOT = 0.015
_BOLDEST = 6.0
_OPAQUE, _BURIED = 10.0, 20.0  # these outrank any index of refraction


@local_object
class Crossings(Packet):
    """Set `origin`, `heading` and `reach`, which is negative for an idle lane, and then `cross`.

    That leaves `reach` negative where nothing is met. Elsewhere `normal` faces the ray, and `material` is the one
    beyond the surface. Where parts overlap, an opaque one fills the space, or else the glass with the highest index.
    """

    def __init__(
        self, program: Program, shape: Value, thread: Value, marching: Value, tape: Array, grid: Array
    ) -> None:
        super().__init__(shape, thread, marching.size)
        self.marching, self._tape, self._field = marching, tape, program(self, tape, grid, True)
        self.origin, self.heading, self.point, self.normal, self._rates = (self.array(3) for _ in range(5))
        self.grain = self.array()  # two finest steps: how far a ray starts from the surface that it leaves
        self.reach, self.material = self.array(), self.array(MATERIAL)
        self._part, self._going = (self.array(kind=ti.i32) for _ in range(2))
        self._depth, self._exit, self._clearance, self._stride, self._side, self._from = (
            self.array() for _ in range(6)
        )

    @ti.func
    def cross(self, anywhere: Value) -> None:
        """If `anywhere`, it finds only whether something is met."""
        for lane in range(self.lanes):
            heading = self.heading[:, lane]
            self._rates[:, lane] = 1 / ti.select(abs(heading) < 1e-12, 1e-12, heading)
            self._part[lane], self.grain[lane] = -1, self._grain_at(self.origin[:, lane])
            self.material[:, lane], self.normal[:, lane] = filled(MATERIAL, 0.0), Vec3(0)
        for purpose in range(_BEYOND + 1):
            for lane in range(self.lanes):
                self._going[lane] = self.reach[lane] >= 0
            if not self.any(self._going):
                break
            self._walk(purpose, anywhere)
            if purpose == _CROSSING:
                for lane in range(self.lanes):
                    self.reach[lane] = ti.select(self._part[lane] < 0, -1.0, greatest(self.reach[lane], 0.0))
                    self.point[:, lane] = self.origin[:, lane] + self.reach[lane] * self.heading[:, lane]
                    self.grain[lane] = self._grain_at(self.point[:, lane])
                if anywhere:
                    break
            elif purpose == _NORMAL:
                for lane in range(self.lanes):
                    gradient = self.normal[:, lane] * self._from[lane]
                    self.normal[:, lane] = unit(
                        ti.select(gradient.norm_sqr() > 1e-30, gradient, -self.heading[:, lane])
                    )
                    self._clearance[lane], self._depth[lane] = 0.0, 0.0

    @ti.func
    def _grain_at(self, point: Value) -> Value:
        return 2 * (length(point - self.marching.view.eye) * self.marching.growth + self.marching.finest)

    @ti.func
    def _walk(self, purpose: Value, anywhere: Value) -> None:
        node = 0
        while node < self.marching.end_of_nodes:
            low, high, is_part = (
                load(self._tape, node, 3),
                load(self._tape, node + 3, 3),
                self._tape[node + SHAPING] > 0,
            )
            if purpose == _CROSSING:
                for lane in range(self.lanes):
                    self._clip(lane, low, high)
            else:
                others = (purpose == _BEYOND) | (is_part == 0)
                for lane in range(self.lanes):
                    x, y, z = greatest(low - self.point[:, lane], self.point[:, lane] - high)
                    near = (greatest(greatest(x, y), z) < self.grain[lane]) & (self.reach[lane] >= 0)
                    self._going[lane] = (self._part[lane] == node) | near & others
            if self.any(self._going):
                if is_part:
                    self._visit(purpose, anywhere, node)
                node += NODE
            else:
                node = int(self._tape[node + FOLLOWING])

    @ti.func
    def _clip(self, lane: Value, low: Value, high: Value) -> None:
        origin, rates, margin = self.origin[:, lane], self._rates[:, lane], self.grain[lane] * 0.5
        to_low, to_high = (low - origin - margin) * rates, (high - origin + margin) * rates
        entries, exits = least(to_low, to_high), greatest(to_low, to_high)
        near = greatest(greatest(entries.x, entries.y), greatest(entries.z, 0.0))
        far = least(least(exits.x, exits.y), least(exits.z, self.reach[lane]))
        self._depth[lane], self._exit[lane], self._going[lane] = near, far, near <= far
        self._clearance[lane], self._stride[lane] = 0.0, 0.0

    @ti.func
    def _visit(self, purpose: Value, anywhere: Value, node: Value) -> None:
        self._field.enter(node)
        per_slope = self._tape[node + PER_SLOPE]
        steps = ti.select(purpose == _CROSSING, self.marching.steps, ti.select(purpose == _NORMAL, 4, 1))
        for step in range(steps):
            if purpose == _CROSSING:
                for lane in range(self.lanes):
                    distance = self._depth[lane] + self._stride[lane]
                    self._field.point[:, lane] = self.origin[:, lane] + distance * self.heading[:, lane]
            else:
                for lane in range(self.lanes):
                    offset = ti.select(purpose == _NORMAL, self._corner(step), -self.normal[:, lane])
                    self._field.point[:, lane] = self.point[:, lane] + offset * self.grain[lane]
            self._field.evaluate(purpose == _BEYOND)
            if purpose == _CROSSING:
                for lane in range(self.lanes):
                    self._march(lane, node, per_slope, step == 0, step == steps - 1, anywhere)
                if not self.any(self._going):
                    break
            elif purpose == _NORMAL:
                for lane in range(self.lanes):
                    summed = self.normal[:, lane] + self._corner(step) * self._field.value[lane]
                    self.normal[:, lane] = ti.select(self._going[lane], summed, self.normal[:, lane])
            else:
                for lane in range(self.lanes):
                    self._fill(lane, self._part[lane] == node)

    @ti.func
    def _corner(self, step: Value) -> Value:
        return ti.select(_CORNERS_UPWARD >> step & 1, 1.0, -1.0)

    @ti.func
    def _march(self, lane: Value, node: Value, per_slope: Value, first: Value, last: Value, anywhere: Value) -> None:
        """A ray keeps to the side that it starts on. A long stride stands if the spheres at its ends meet."""
        going, depth, stride, behind = self._going[lane], self._depth[lane], self._stride[lane], self._clearance[lane]
        field, overshoot = self._field.value[lane], self.grain[lane] * _OVERSHOOT
        side = ti.select(first, ti.select(field < -overshoot, -1.0, 1.0), self._side[lane])
        ahead, shortest = (side * field + overshoot) * per_slope, 2 * (self.grain[lane] + depth * self.marching.growth)
        sound = (stride <= greatest(behind, shortest)) | ((ahead > 0) & (behind + ahead >= stride))
        hit = (going != 0) & (sound & (ahead <= 0) | last)
        # At a hit this gives the root. Elsewhere it gives the stride whose spheres would just meet, over a plane.
        fall = behind - ahead
        ratio = stride / greatest(ti.select(ahead <= 0, fall, stride + fall), 1e-18)
        root = ti.select(anywhere, -1.0, depth + least(ratio * behind, stride))
        self.reach[lane] = ti.select(hit, root, self.reach[lane])
        self._part[lane], self._from[lane] = (
            ti.select(hit, node, self._part[lane]),
            ti.select(hit, side, self._from[lane]),
        )
        boldness = least(greatest(ratio + ratio - 1, 0.0), _BOLDEST) * ti.select(sound, self.marching.relaxation, 0.0)
        depth, clearance = ti.select(sound, depth + stride, depth), ti.select(sound, ahead, behind)
        left, shortest = self._exit[lane] - depth, 2 * (self.grain[lane] + depth * self.marching.growth)
        self._stride[lane] = least(greatest(clearance + clearance * boldness, shortest), left)
        self._depth[lane], self._clearance[lane], self._side[lane] = depth, clearance, side
        self._going[lane] = ti.select((clearance > 0) & (clearance < left) | (sound == 0), going, 0)

    @ti.func
    def _fill(self, lane: Value, crossed: Value) -> None:
        """Keeps the best claim to the space beyond: its rank in `_clearance`, and its field in `_depth`."""
        material, field = self._field.material[:, lane], self._field.value[lane]
        opaque = material[INDEX] < 1
        struck = crossed & opaque  # however thin it is
        buried = struck & (self._from[lane] < 0)  # no light comes through a solid to a ray within it
        rank, field = (
            ti.select(buried, _BURIED, ti.select(opaque, _OPAQUE, material[INDEX])),
            ti.select(struck, 0.0, field),
        )
        better = (rank > self._clearance[lane]) | (rank == self._clearance[lane]) & (field > self._depth[lane])
        taken = (self._going[lane] != 0) & (struck | (field < 0)) & better
        self._clearance[lane] = ti.select(taken, rank, self._clearance[lane])
        self._depth[lane] = ti.select(taken, field, self._depth[lane])
        self.material[:, lane] = ti.select(taken, ti.select(buried, 0.0, material), self.material[:, lane])

    @ti.func
    def is_empty_beyond(self, lane: Value) -> Value:
        return self._clearance[lane] == 0
