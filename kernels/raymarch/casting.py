"""Casting a packet of rays at a scene of many parts.

Parts lie in a hierarchy of boxes, and a ray is marched through one part at a time, only within its box. One loop serves
every purpose, so that a kernel holds one copy of the interpreter.
"""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Int2, Static, Value, Vec3
from simloupe.kernels.internals import local_object
from simloupe.kernels.lanes import lane_numbers, load
from simloupe.kernels.raymarch.fields import FOLLOWING, MATERIAL, NODE, PER_SLOPE, SHAPING, Program
from simloupe.kernels.raymarch.packets import Packet, Pinhole, greatest, least, length

HIT, NORMAL, PAINT, SHADOW, OCCLUSION = range(5)  # the purposes of a cast
_SAMPLES = 4
# A normal is sampled at the corners (1, −1, −1), (−1, −1, 1), (−1, 1, −1) and (1, 1, 1). Each has a bit in these.
_CORNERS_UPWARD = ti.Vector([0b1001, 0b1100, 0b1010])
_NORMAL_SPAN = 4.0  # in finest steps
_SHADOW_STEPS = 96
# The clearance, in radii of a shadow ray's cone, at which no light gets by. At −1 a thin sheet would let half through.
UMBRA = -0.25
_NOWHERE, _TOUCHING = 1e30, 1e-15


@ti.dataclass
class Marching:
    """How a frame's rays go. No step is shorter than `finest` + `growth`·depth."""

    view: Pinhole
    size: Int2
    far: Float
    steps: Int
    finest: Float
    growth: Float
    relaxation: Float
    plunge: Float  # in finest steps. A step that ends where the field is lower than this is taken again, half as long
    open_cuts: Int  # whether a ray goes on through the mouth of a flush cut
    end_of_nodes: Int


@ti.func
def _unit(vector: Value) -> Value:
    return vector * (1 / greatest(length(vector), 1e-18))


@ti.func
def _reciprocal(vector: Value) -> Value:
    return 1 / ti.select(abs(vector) < 1e-12, 1e-12, vector)


@local_object
class Caster(Packet):
    """Set `origin`, `heading` and `reach`, which is negative for an idle lane, and then `cast`."""

    def __init__(
        self, program: Program, shape: Value, thread: Value, marching: Value, tape: Array, grid: Array, lights: bool
    ) -> None:
        super().__init__(shape, thread, marching.size)
        self.marching, self._tape, self._lights = marching, tape, lights
        self._field = program(self, tape, grid, lights)
        self.origin, self.heading, self._low, self._high = (self.array(3) for _ in range(4))
        self.reach, self.steps, self.exhausted = (self.array() for _ in range(3))
        self.span = self.array()  # how far apart a normal's samples are, or where a shadow ray starts
        self.samples = self.array(_SAMPLES)  # the least of all parts' fields, at each of four points
        self.material, self._going = self.array(MATERIAL), self.array(kind=ti.i32)
        self._depth, self._exit, self._clearance, self._stride = (self.array() for _ in range(4))

    @ti.func
    def for_each_purpose(self, work: Static, last: Static, given: Static) -> None:
        """A short field is copied into a loop for each, which then does nothing else."""
        if ti.static(self._field.is_short):
            for purpose in ti.static(range(last + 1)):
                work(purpose, given)
        else:
            for purpose in range(last + 1):
                work(purpose, given)

    @ti.func
    def aim(self, within: Value) -> None:
        """From the eye, through a place within each lane's pixel."""
        view = self.marching.view
        for lane in range(self.lanes):
            u, v = self.film_point(lane, within)
            self.origin[:, lane], self.heading[:, lane] = view.eye, _unit(view.forward + u * view.right + v * view.up)
            self.reach[lane], self.span[lane], self.steps[lane], self.exhausted[lane] = self.marching.far, 0.0, 0.0, 0.0

    @ti.func
    def advance(self) -> None:
        """Moves each origin to where its ray hit, ready for a cast for the normal. Rays that missed fall idle."""
        for lane in range(self.lanes):
            reach = self.reach[lane]
            self.origin[:, lane] = self.origin[:, lane] + reach * self.heading[:, lane]
            self.span[lane] = self._finest_at(reach) * _NORMAL_SPAN
            self.reach[lane] = ti.select((reach >= 0) & (reach < self.marching.far), 0.0, -1.0)

    @ti.func
    def normal(self, lane: Value) -> Value:
        a, b, c, d = self.samples[:, lane]
        return _unit(Vec3((a - b) + (d - c), (c - a) + (d - b), (b - a) + (d - c)))

    @ti.func
    def cast(self, purpose: Value, widening: Value) -> None:
        """A ray is a cone whose radius grows by `widening` for each unit of its length."""
        for lane in range(self.lanes):
            self.samples[:, lane] = ti.Vector([_NOWHERE] * _SAMPLES)
        self._prepare(purpose, widening)
        node = 0
        while node < self.marching.end_of_nodes:
            low, high = load(self._tape, node, 3), load(self._tape, node + 3, 3)
            if purpose == HIT:
                for lane in range(self.lanes):
                    self._clip_ray(lane, low, high)
            elif self._lights & (purpose == SHADOW):
                for lane in range(self.lanes):
                    self._clip_cone(lane, low, high)
            else:
                for lane in range(self.lanes):
                    self._clip_box(lane, low, high)
            if self.any(self._going):
                if self._tape[node + SHAPING] > 0:
                    self._field.enter(node)
                    self._visit(purpose, widening, low, high, self._tape[node + PER_SLOPE])
                node += NODE
            else:
                node = int(self._tape[node + FOLLOWING])

    @ti.func
    def _finest_at(self, depth: Value) -> Value:
        return depth * self.marching.growth + self.marching.finest

    @ti.func
    def _prepare(self, purpose: Value, widening: Value) -> None:
        """`_low` and `_high` become the rates of a cone's sides along each axis, or else a box about the samples."""
        if purpose == HIT:
            for lane in range(self.lanes):
                self._low[:, lane] = _reciprocal(self.heading[:, lane])
        elif self._lights & (purpose == SHADOW):
            for lane in range(self.lanes):
                self._low[:, lane] = _reciprocal(self.heading[:, lane] + widening)
                self._high[:, lane] = _reciprocal(self.heading[:, lane] - widening)
        else:
            for lane in range(self.lanes):
                heading, reach = self.heading[:, lane], self.reach[lane]
                margin = ti.select(reach < 0, -_NOWHERE, ti.select(purpose == OCCLUSION, 0.0, self.span[lane] * 2))
                self._low[:, lane] = least((heading - widening) * reach, 0.0) - margin
                self._high[:, lane] = greatest((heading + widening) * reach, 0.0) + margin
                self._depth[lane] = 0.0

    @ti.func
    def _clip_box(self, lane: Value, low: Value, high: Value) -> None:
        origin = self.origin[:, lane]
        x, y, z = greatest(low - origin - self._high[:, lane], self._low[:, lane] - (high - origin))
        self._going[lane] = greatest(greatest(x, y), z) <= 0

    @ti.func
    def _clip_ray(self, lane: Value, low: Value, high: Value) -> None:
        origin, rate = self.origin[:, lane], self._low[:, lane]
        to_low, to_high = (low - origin) * rate, (high - origin) * rate
        self._narrow(lane, 0.0, least(to_low, to_high), greatest(to_low, to_high))

    @ti.func
    def _clip_cone(self, lane: Value, low: Value, high: Value) -> None:
        origin, low_rate, high_rate = self.origin[:, lane], self._low[:, lane], self._high[:, lane]
        to_low, to_high = (low - origin) * low_rate, (high - origin) * high_rate
        entries = greatest(ti.select(low_rate > 0, to_low, 0.0), ti.select(high_rate > 0, 0.0, to_high))
        exits = least(ti.select(low_rate > 0, _NOWHERE, to_low), ti.select(high_rate > 0, to_high, _NOWHERE))
        self._narrow(lane, self.span[lane], entries, exits)

    @ti.func
    def _narrow(self, lane: Value, near: Value, entries: Value, exits: Value) -> None:
        """Finds the stretch of a ray that is within a box along every axis."""
        far = self.reach[lane]
        for axis in ti.static(range(3)):
            near, far = greatest(near, entries[axis]), least(far, exits[axis])
        self._depth[lane], self._exit[lane], self._going[lane] = near, far, near <= far

    @ti.func
    def _visit(self, purpose: Value, widening: Value, low: Value, high: Value, per_slope: Value) -> None:
        limit = ti.select(purpose == SHADOW, _SHADOW_STEPS, ti.select(purpose == PAINT, 1, _SAMPLES))
        for lane in range(self.lanes):
            self._clearance[lane], self._stride[lane], self._field.mouth[lane] = 0.0, 0.0, _NOWHERE
        for step in range(ti.select(purpose == HIT, self.marching.steps, limit)):
            self._place(purpose, step)
            self._field.evaluate(purpose == PAINT)
            if purpose == HIT:
                for lane in range(self.lanes):
                    self._march(lane, self._field.value[lane] * per_slope)
            elif purpose == NORMAL:
                for lane in range(self.lanes):
                    self._sample(lane, step, self._field.value[lane])
            elif ti.static(self._lights):
                if purpose == PAINT:
                    for lane in range(self.lanes):
                        self._paint(lane)
                elif purpose == SHADOW:
                    for lane in range(self.lanes):
                        self._shade(lane, self._bounded_field(lane, low, high), widening, per_slope)
                else:
                    for lane in range(self.lanes):
                        in_a_cut = self._field.value[lane] == self._field.mouth[lane]
                        self._sample(lane, step, ti.select(in_a_cut, _NOWHERE, self._bounded_field(lane, low, high)))
            if not self.any(self._going):
                break
        if purpose == HIT:  # a ray that is out of steps stops where it is, and leaves no hole
            for lane in range(self.lanes):
                self.reach[lane] = ti.select(self._going[lane], self._depth[lane], self.reach[lane])
                self.exhausted[lane] = ti.select(self._going[lane], 1.0, self.exhausted[lane])

    @ti.func
    def _place(self, purpose: Value, step: Value) -> None:
        if purpose == NORMAL:
            for lane in range(self.lanes):
                corner = ti.select(_CORNERS_UPWARD >> step & 1, self.span[lane], -self.span[lane])
                self._field.point[:, lane] = self.origin[:, lane] + corner
        else:
            share = (step + 1) * (1 / _SAMPLES)
            for lane in range(self.lanes):
                distance = self._depth[lane] + self._stride[lane]
                if ti.static(self._lights):
                    distance = ti.select(purpose == OCCLUSION, self.reach[lane] * (share * share), distance)
                self._field.point[:, lane] = self.origin[:, lane] + distance * self.heading[:, lane]

    @ti.func
    def _march(self, lane: Value, ahead: Value) -> None:
        """Goes on until the field changes sign, and interpolates. A long stride stands if its ends' spheres meet."""
        going, depth, stride, behind = self._going[lane], self._depth[lane], self._stride[lane], self._clearance[lane]
        ahead = ti.select(self._at_a_mouth(lane) & (self.marching.open_cuts != 0), greatest(ahead, _TOUCHING), ahead)
        finest = self._finest_at(depth)
        plunged = (stride > finest) & (stride <= behind) & (ahead < finest * self.marching.plunge)
        behind = ti.select(plunged, stride * 0.5, behind)
        sound = (stride <= greatest(behind, finest)) & (plunged == 0) | (ahead > 0) & (behind + ahead >= stride)
        hit = (going != 0) & sound & (ahead <= 0)
        # At a hit this gives the root. Elsewhere it gives the stride whose spheres would just meet, over a plane.
        fall = behind - ahead
        ratio = stride / greatest(ti.select(ahead <= 0, fall, stride + fall), 1e-18)
        self.reach[lane] = ti.select(hit, depth + least(ratio * behind, stride), self.reach[lane])
        self.exhausted[lane] = ti.select(hit, 0.0, self.exhausted[lane])
        boldness = least(greatest(ratio + ratio - 1, 0.0), 2.0) * ti.select(sound, self.marching.relaxation, 0.0)
        depth, clearance = ti.select(sound, depth + stride, depth), ti.select(sound, ahead, behind)
        left = self._exit[lane] - depth
        self._stride[lane] = least(greatest(clearance + clearance * boldness, self._finest_at(depth)), left)
        self._depth[lane], self._clearance[lane] = depth, clearance
        self._going[lane] = ti.select((clearance > 0) & (clearance < left) | (sound == 0), going, 0)
        self.steps[lane] += going

    @ti.func
    def _bounded_field(self, lane: Value, low: Value, high: Value) -> Value:
        """Some fields are less than the distance to their box, which would show where the box is passed over."""
        point = self._field.point[:, lane]
        x, y, z = greatest(low - point, point - high)
        return greatest(greatest(self._field.value[lane], x), greatest(y, z))

    @ti.func
    def _at_a_mouth(self, lane: Value) -> Value:
        """Whether the field is the distance to the mouth of a flush cut, where nothing is."""
        return abs(self._field.value[lane]) == abs(self._field.mouth[lane])

    @ti.func
    def _sample(self, lane: Value, step: Value, field: Value) -> None:
        samples, taken = self.samples[:, lane], ti.select(self._going[lane], step, -1) == lane_numbers(_SAMPLES)
        self.samples[:, lane] = ti.select(taken, least(samples, field), samples)

    @ti.func
    def _paint(self, lane: Value) -> None:
        """Keeps the material of the nearest part, and in the first sample how near that is."""
        gap = abs(self._field.value[lane])
        nearest = (self._going[lane] != 0) & (gap < self.samples[0, lane])
        self.samples[0, lane] = ti.select(nearest, gap, self.samples[0, lane])
        self.material[:, lane] = ti.select(nearest, self._field.material[:, lane], self.material[:, lane])

    @ti.func
    def _shade(self, lane: Value, field: Value, widening: Value, per_slope: Value) -> None:
        """Keeps, in the first sample, the least clearance as a share of the cone's radius."""
        going, depth, clearance = self._going[lane], self._depth[lane], self.samples[0, lane]
        radius = depth * widening + 1e-12
        clearance = ti.select(ti.select(self._at_a_mouth(lane), 0, going), least(clearance, field / radius), clearance)
        depth += greatest(abs(field) * least(per_slope * 1.5, 0.9), radius * 0.25 + self.span[lane] * 0.5)
        self.samples[0, lane], self._depth[lane] = clearance, depth
        self.reach[lane] = ti.select(clearance <= UMBRA, -1.0, self.reach[lane])
        self._going[lane] = ti.select((depth < self._exit[lane]) & (clearance > UMBRA), going, 0)
