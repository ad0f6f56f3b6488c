"""Machine operations that only save time, as tuned/ or plain/ spells them."""

from histree_kernels.cpu.jit.mode import IS_TUNED

if IS_TUNED:
    from histree_kernels.cpu.jit.tuned import intrinsics as _chosen
else:
    from histree_kernels.cpu.jit.plain import intrinsics as _chosen  # type: ignore[no-redef]

add_vector = _chosen.add_vector
add_with_carry = _chosen.add_with_carry
choose = _chosen.choose
count_ones = _chosen.count_ones
copy_vector = _chosen.copy_vector
fill_masked = _chosen.fill_masked
mask_between = _chosen.mask_between
prefetch = _chosen.prefetch
prefetch_address = _chosen.prefetch_address
rarely_unordered = _chosen.rarely_unordered
stay_scalar = _chosen.stay_scalar
trailing_zeros = _chosen.trailing_zeros
transpose_square = _chosen.transpose_square
