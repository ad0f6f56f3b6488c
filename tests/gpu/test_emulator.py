"""The CUDA emulator computes what a device would, and catches each kind of planted fault."""

import platform
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emulator import Emulator, EmulatorError, Pointer
from emulator.harness import KERNELS, Device

POISON = 0xCB
DTYPES = ["int32", "uint64", "float32", "float64"]


@pytest.fixture(params=[True, False], ids=["checked", "unchecked"])
def checks(request):
    return request.param


@pytest.fixture
def device(checks):
    return Device("correct.cu", checks=checks)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_reduction_with_threads_that_return_early(device, rng):
    values = rng.integers(-99, 99, 1000).astype(np.float64)
    sums = np.zeros(4)
    device.run("block_sums", 4, 256, values, np.int64(1000), sums)
    assert_array_equal(sums, np.add.reduceat(values, range(0, 1000, 256)))


@pytest.mark.parametrize("block", [32, 96, 1024])
@pytest.mark.parametrize("dtype", DTYPES)
def test_scan(device, rng, dtype, block):
    values = rng.integers(0, 99, (3, block)).astype(dtype)
    expected = values.cumsum(axis=1)
    device.run(f"scan_{dtype}", 3, block, values)
    assert_array_equal(values, expected)


@pytest.mark.parametrize("width", [8, 32])
@pytest.mark.parametrize("dtype", DTYPES)
def test_shuffles(device, rng, dtype, width):
    values = rng.integers(0, 2**62, 64).astype(dtype)
    out = np.zeros((64, 4), dtype)
    device.run(f"shuffle_{dtype}", 1, 64, values, np.int32(width), out)
    thread = np.arange(64)
    lane = thread % width
    sources = [
        thread - lane + 11 % width,
        np.where(lane >= 3, thread - 3, thread),
        np.where(lane + 3 < width, thread + 3, thread),
        thread ^ 5,
    ]
    assert_array_equal(out.T, values[np.array(sources)])


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0, 3), (1, 4)])
def test_votes_with_a_partial_last_warp(device, rng, low, high):
    values = rng.integers(low, high, 80, np.int32)
    out = np.zeros((80, 7), np.uint32)
    device.run("votes", 1, 80, values, out)
    for thread, value in enumerate(values):
        warp = values[thread // 32 * 32 :][:32]
        bits = 1 << np.arange(len(warp))
        in_warp = [bits[warp != 0].sum(), warp.any(), warp.all(), bits[warp == value].sum()]
        in_block = [np.count_nonzero(values), values.any(), values.all()]
        assert out[thread].tolist() == in_warp + in_block


def test_syncwarp_orders_its_lanes_and_neighbouring_bytes_do_not_race(device):
    values = np.arange(64, dtype=np.uint8)
    device.run("reverse_halves", 1, 64, values)
    assert_array_equal(values, np.arange(64) ^ 15)


def test_histogram(device, rng):
    bins = rng.integers(0, 256, 5000, np.uint8)
    counts = np.zeros(256, np.uint64)
    device.run("histogram", 5, 96, bins, np.int32(5000), counts)
    assert_array_equal(counts, np.bincount(bins, minlength=256))


def test_vectors_through_dynamic_shared_memory(device, rng):
    values = rng.integers(0, 256, 16 * 96, np.uint8)
    expected = values[::-1].copy()
    device.run("reverse_vectors", 1, 96, values.view("V16"), dynamic_bytes=values.nbytes)
    assert_array_equal(values, expected)


def test_more_than_48_kib_of_shared_memory_needs_an_opt_in():
    device = Device("correct.cu", shared_limit=64 << 10)
    vectors = device.upload(np.zeros(4 * 32, np.uint32))
    kernel = device.module.kernel("reverse_vectors", lambda buffer: Pointer(buffer.address, None))
    launch = partial(kernel, (1,), (32,), [vectors])
    launch(shared_mem=48 << 10)
    assert fault_of(launch, shared_mem=(48 << 10) + 1).kind == "invalid launch"
    opt_in = partial(setattr, kernel, "max_dynamic_shared_size_bytes")
    assert fault_of(opt_in, (64 << 10) + 1).kind == "invalid opt-in"
    opt_in(64 << 10)
    launch(shared_mem=64 << 10)
    assert device.module.kernel("histogram", None).max_dynamic_shared_size_bytes < 48 << 10


def test_atomics(device, rng):
    values = rng.integers(-(2**40), 2**40, 120)
    out = np.zeros(6, np.int64)
    device.run("atomics", 3, 40, values, out)
    smallest, largest, union, total, last, displaced = out
    assert (smallest, largest) == (values.min(), values.max())
    assert union == np.bitwise_or.reduce(values & 0xFF0)
    assert total == last + displaced == values.sum()


def test_struct_argument_and_unfused_rounding(device, rng):
    x, y = rng.normal(size=(2, 50))
    buffers = device.upload(x), device.upload(y)
    layout = np.dtype([("x", "i8"), ("y", "i8"), ("a", "f8"), ("n", "i4")], align=True)
    job = np.array([(buffers[0].address, buffers[1].address, 0.1, 50)], layout)
    device.module.launch("axpy", 1, 64, [np.True_, job, np.int16(-3), Pointer(0, np.int8)])
    assert_array_equal(device.download(buffers[1], np.float64), -(0.1 * x) + y - 3)


def test_structs_with_padding_may_be_copied_passed_and_returned(device):
    layout = np.dtype([("tag", "i1"), ("values", "f8", 4)], align=True)
    buffers = [device.emulator.allocate(32 * layout.itemsize) for _ in range(2)]
    device.module.launch("copy_structs", 1, 32, [Pointer(b.address, layout) for b in buffers])
    copied, returned = (device.download(buffer, layout) for buffer in buffers)
    values = np.add.outer(np.arange(32), np.arange(4))
    assert_array_equal(copied["tag"], 2 * np.arange(32)[::-1])
    assert_array_equal(copied["values"], values[::-1])
    assert_array_equal(returned["values"], 2 * values)


def test_a_struct_the_size_of_a_scalar_may_have_padding(device):
    copied = np.zeros(32, np.dtype([("value", "i4"), ("tag", "i1")], align=True))
    device.run("copy_small_structs", 1, 32, copied)
    assert copied.tolist() == [(31 - thread, 1) for thread in range(32)]


def test_bit_functions(device):
    values = [0, 1, 40, 2**31, 2**32, 2**63 + 6, 2**64 - 1]
    out = np.zeros((len(values), 7), np.int64)
    device.run("bit_functions", 1, len(values), np.array(values, np.uint64), out)
    for value, row in zip(values, out.tolist(), strict=True):
        low = value % 2**32
        counts = [
            low.bit_count(),
            value.bit_count(),
            32 - low.bit_length(),
            64 - value.bit_length(),
        ]
        assert row == [*counts, (low & -low).bit_length(), value * 1000 >> 64, (-1) ** (value % 2)]


def test_real_functions(device):
    x = np.array([0.0, 0.1, 0.5, 1.5, 2.5, -2.5, 1e30, np.inf, -np.inf, np.nan])
    out = np.zeros((len(x), 8))
    device.run("real_functions", 1, len(x), x, out)
    rounded = [np.sqrt(abs(x)), np.rint(x), np.floor(x)]
    compared = [np.fmin(x, 1), np.fmax(x, 1), np.nextafter(x, 0), np.isnan(x) + 2 * np.isinf(x)]
    assert_array_equal(out.T, [*rounded, *compared, x + x.astype(np.float32)])


def test_the_seed_decides_the_order_of_blocks_and_threads(checks):
    def tickets(seed):
        taken = np.zeros((11, 32), np.int32)
        device = Device("correct.cu", seed=seed, checks=checks)
        device.run("take_tickets", 11, 32, np.zeros(1, np.int32), taken)
        return taken

    first, again, other = tickets(1), tickets(1), tickets(2)
    assert_array_equal(np.sort(first, axis=None), np.arange(first.size))
    assert_array_equal(first, again)
    assert (first // 32 != other // 32).any()
    assert (first % 32 != other % 32).any()


FAULTS_THAT_NEED_CHECKS = {
    "missing_barrier": "data race",
    "missing_barrier_before_reuse": "data race",
    "missing_barrier_after_atomics": "data race",
    "shuffle_as_barrier": "data race",
    "syncwarp_of_other_lanes": "data race",
    "race_between_blocks": "data race",
    "race_of_byte_and_word": "data race",
    "read_past_the_end": "out of bounds",
    "write_before_the_start": "out of bounds",
    "struct_past_the_end": "out of bounds",
    "past_shared_array": "out of bounds",
    "past_local_array": "out of bounds",
    "misaligned": "misaligned access",
    "stale_shared_memory": "uninitialised memory",
    "uninitialised_struct": "uninitialised memory",
    "half_initialised_sum": "uninitialised memory",
    "shift_by_width": "undefined shift",
    "past_dynamic_shared": "out of bounds",
    "stale_dynamic_shared": "uninitialised memory",
    "race_in_dynamic_shared": "data race",
}
FAULTS_ALWAYS_CAUGHT = {
    "divergent_barrier": "divergent barrier",
    "ballot_by_some_lanes": "deadlock",
    "shuffle_from_returned_lane": "divergent warp",
    "wild_pointer": "out of bounds",
    "stack_overflow": "stack overflow",
    "misaligned_vector_load": "misaligned access",
    "misaligned_vector_store": "misaligned access",
}


def fault_of(function, *args, **options):
    with pytest.raises(EmulatorError) as caught:
        function(*args, **options)
    return caught.value


def fault_in(device, name):
    """Return a kernel's fault, having seen that the emulator survives it."""
    fault = fault_of(device.run, name, 2, 64, np.zeros(128, np.int32), dynamic_bytes=4 * 64)
    data = np.arange(128, dtype=np.int32)
    device.run("increment", 2, 64, data)
    assert_array_equal(data, np.arange(1, 129))
    return fault


@pytest.mark.parametrize(
    ("name", "kind", "checks"),
    [(*fault, True) for fault in (FAULTS_THAT_NEED_CHECKS | FAULTS_ALWAYS_CAUGHT).items()]
    + [(*fault, False) for fault in FAULTS_ALWAYS_CAUGHT.items()],
)
def test_planted_fault_is_caught_at_its_line_in_any_order(name, kind, checks):
    source = (KERNELS / "faulty.cu").read_text().splitlines()
    for seed in range(8):
        fault = fault_in(Device("faulty.cu", seed=seed, checks=checks), name)
        assert fault.kind == kind
        place = re.search(rf"kernel {name}, block [01], thread \d+, faulty.cu:(\d+)", str(fault))
        assert source[int(place[1]) - 1].endswith(f"// {kind}")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors do not trap")
def test_division_by_zero(checks):
    fault = fault_in(Device("faulty.cu", checks=checks), "division_by_zero")
    assert fault.kind == "arithmetic error"


def test_fault_names_its_thread_and_its_place_in_the_buffer():
    message = str(fault_in(Device("faulty.cu"), "read_past_the_end"))
    assert "read of 4 bytes in global memory, at offset 512 of a buffer of 512 bytes" in message
    assert "block 1, thread 63" in message


@pytest.mark.parametrize("name", ["endless_loop", "endless_barriers"])
def test_runaway_is_stopped_on_any_python_thread(name, checks):
    device = Device("faulty.cu", checks=checks, seconds_per_block=0.03)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(fault_in, device, name).result().kind == "runaway loop"


def test_each_block_starts_with_poisoned_shared_memory():
    data = np.zeros(128, np.int32)
    Device("faulty.cu", checks=False).run("reveal_shared_memory", 2, 64, data)
    assert (data.view(np.uint8) == POISON).all()


def test_initialisation_follows_fills_and_copies():
    device = Device("faulty.cu")
    source, target = device.emulator.allocate(8), device.upload(np.zeros(2, np.int32))
    device.emulator.fill(source.address, 4, 1)
    device.emulator.copy(target.address, source.address, 8)
    args = [Pointer(target.address, np.int32)]
    device.module.launch("increment", 1, 1, args)
    assert device.download(target, np.uint8).tolist() == [2, 1, 1, 1, *[POISON] * 4]
    assert fault_of(device.module.launch, "increment", 1, 2, args).kind == "uninitialised memory"


def test_use_after_free():
    device = Device("faulty.cu")
    address = device.upload(np.zeros(1, np.int32)).address
    successor = device.upload(np.zeros(1, np.int32))
    assert successor.address != address
    args = [Pointer(address, np.int32)]
    assert fault_of(device.module.launch, "increment", 1, 1, args).kind == "use after free"
    assert fault_of(device.emulator.read, address, 4).kind == "use after free"


def test_transfers_are_bounds_checked():
    emulator = Emulator()
    small, large = emulator.allocate(8), emulator.allocate(16)
    faults = [
        fault_of(emulator.write, small.address, np.zeros(9, np.uint8)),
        fault_of(emulator.read, small.address - 1, 2),
        fault_of(emulator.read, 0, 1),
        fault_of(emulator.fill, small.address + 8, 1, 0),
        fault_of(emulator.copy, small.address, large.address, 16),
        fault_of(emulator.copy, large.address, small.address, 16),
    ]
    assert {fault.kind for fault in faults} == {"out of bounds"}
    assert fault_of(emulator.copy, large.address + 4, large.address, 8).kind == "overlapping copy"


def test_allocation_is_aligned_poisoned_and_limited():
    emulator = Emulator(memory_limit=1000)
    empty, buffer = emulator.allocate(0), emulator.allocate(1000)
    assert empty.address % 256 == buffer.address % 256 == 0
    assert emulator.read(empty.address, 0).size == 0
    assert (emulator.read(buffer.address, 1000) == POISON).all()
    assert emulator.bytes_in_use == 1000
    with pytest.raises(MemoryError):
        emulator.allocate(1)
    del buffer
    assert emulator.bytes_in_use == 0


DOUBLES, COUNT = Pointer(0, np.float64), np.int64(0)


@pytest.mark.parametrize(
    ("name", "grid", "block", "args", "kind"),
    [
        ("block_sums", 1, 32, [DOUBLES, COUNT], "wrong argument count"),
        ("block_sums", 1, 32, [DOUBLES, np.int32(0), DOUBLES], "wrong argument type"),
        ("block_sums", 1, 32, [DOUBLES, np.uint64(0), DOUBLES], "wrong argument type"),
        ("block_sums", 1, 32, [DOUBLES, np.float64(0), DOUBLES], "wrong argument type"),
        ("block_sums", 1, 32, [DOUBLES, 0, DOUBLES], "wrong argument type"),
        ("block_sums", 1, 32, [DOUBLES, COUNT, COUNT], "wrong argument type"),
        ("block_sums", 1, 32, [DOUBLES, COUNT, Pointer(0, np.float32)], "wrong argument type"),
        (
            "axpy",
            1,
            32,
            [np.True_, np.zeros(1, "i8,i8"), np.int16(0), DOUBLES],
            "wrong argument type",
        ),
        ("block_sums", 0, 32, [DOUBLES, COUNT, DOUBLES], "invalid launch"),
        ("block_sums", 1, 257, [DOUBLES, COUNT, DOUBLES], "invalid launch"),
        ("scan_float64", 1, 1025, [DOUBLES], "invalid launch"),
        ("absent", 1, 32, [], "unknown kernel"),
    ],
)
def test_bad_launch_is_refused(name, grid, block, args, kind):
    fault = fault_of(Device("correct.cu").module.launch, name, grid, block, args)
    assert fault.kind == kind
    assert name in str(fault)


def test_a_changed_header_is_compiled_anew(tmp_path):
    source, header = tmp_path / "add.cu", tmp_path / "type.cuh"
    source.write_text(
        '#include "type.cuh"\nextern "C" __global__ void add(T* sum) { atomicAdd(sum, 1); }'
    )
    header.write_text("using T = unsigned long long;")
    total = np.zeros(1, np.uint64)
    Device(source).run("add", 2, 3, total)
    assert total[0] == 6
    header.write_text("using T = long long;")  # CUDA has no such atomicAdd.
    with pytest.raises(EmulatorError, match=r"(?s)build failed.*atomicAdd"):
        Device(source)
