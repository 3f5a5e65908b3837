#include "emulator/ops/aclop/format.h"

#include <c10/util/strides.h>

#include <algorithm>

#include "emulator/ops/core/handles.h"
#include "emulator/ops/operator.h"

namespace npuport::ops {
namespace {

constexpr int64_t kTileHeight = 16;

bool is_nz(int32_t format) {
  return format == kFractalNZ || (format >= kFractalNZ16 && format <= kFractalNZ8);
}

int64_t count_of(int64_t size, int64_t tile) { return (size + tile - 1) / tile; }

/// The shape, with the axes of length one that the format adds to a tensor of too few.
at::DimVector completed(at::IntArrayRef sizes, int32_t format) {
  at::DimVector shape(sizes);
  if (is_nz(format)) {
    shape.resize(std::max<size_t>(shape.size(), 2), 1);
  } else if ((format == kNC1HWC0 || format == kFractalZ) && shape.size() < 4) {
    shape.insert(shape.begin(), 1);
    shape.resize(4, 1);
  }
  return shape;
}

/// A storage as the padded tensor that it holds.
struct Tiles {
  /// A view whose elements are in row-major order, with each tiled axis split in two.
  at::Tensor split;
  at::DimVector padded;
};

Tiles tiles_of(const at::Tensor& storage, int32_t format, const at::DimVector& shape) {
  const int64_t width = storage.size(-1);
  at::DimVector padded = shape;
  const auto pad = [&](size_t axis, int64_t tile) {
    padded[axis] = count_of(shape[axis], tile) * tile;
    return padded[axis] / tile;
  };
  if (is_nz(format)) {
    const size_t rank = shape.size();
    if (storage.dim() < 4 || storage.size(-4) != count_of(shape[rank - 1], width) ||
        storage.size(-3) != count_of(shape[rank - 2], kTileHeight)) {
      runtime::not_emulated("a reshaped view of a tensor in FRACTAL_NZ");
    }
    const int64_t rows = pad(rank - 2, kTileHeight) * kTileHeight;
    const int64_t batch = c10::multiply_integers(shape.begin(), shape.end() - 2);
    return {storage.view({batch, pad(rank - 1, width), rows, width}).transpose(1, 2), padded};
  }
  const size_t rank = format == kNC1HWC0 || format == kFractalZ ? 4 : 5;
  require(shape.size() == rank, "the format ", format, " has ", rank, " axes, and the tensor ",
          shape.size());
  if (format == kNDHWC) return {storage.movedim(-1, 1), padded};
  const int64_t depth = rank == 5 ? shape[2] : 1;
  const int64_t area = shape[rank - 2] * shape[rank - 1];
  const int64_t channels = pad(1, width);
  if (format == kNC1HWC0 || format == kNDC1HWC0) {
    return {storage.view({shape[0], depth, channels, area, width}).permute({0, 2, 4, 1, 3}),
            padded};
  }
  const int64_t filters = pad(0, kTileHeight) * kTileHeight;
  return {storage.view({depth, channels, area, filters, width}).permute({3, 1, 4, 0, 2}), padded};
}

at::Tensor without_padding(at::Tensor padded, const at::DimVector& shape) {
  for (int64_t axis = 0; axis < padded.dim(); ++axis) padded = padded.narrow(axis, 0, shape[axis]);
  return padded;
}

at::Tensor storage_of(const TensorDescriptor& tensor) {
  TensorDescriptor whole = tensor;
  whole.sizes = tensor.storage_sizes;
  whole.strides = c10::contiguous_strides(whole.sizes);
  const auto memory = runtime::find_allocation(whole.data());
  require(whole.extent() == 0 ||
              (memory && runtime::find_allocation(whole.data() + whole.extent() - 1)),
          "an internal-format tensor's storage is not within device memory");
  return whole.view();
}

/// Whether the tensor is the transposed view of what its storage holds. The storage's own shape is
/// not passed to us, so no other view can be told.
bool is_transposed(const TensorDescriptor& tensor) {
  const at::Tensor view = tensor.view();
  if (tensor.offset == 0 && view.is_contiguous()) return false;
  if (tensor.offset == 0 && view.dim() >= 2 && view.mT().is_contiguous()) return true;
  runtime::not_emulated("a slice of a tensor in an internal format");
}

}  // namespace

bool is_tiled(int32_t format) {
  return is_nz(format) || format == kNC1HWC0 || format == kFractalZ || format == kNDHWC ||
         format == kNDC1HWC0 || format == kFractalZ3D;
}

at::DimVector nz_storage_sizes(at::IntArrayRef sizes, int64_t width) {
  at::DimVector shape = completed(sizes, kFractalNZ);
  const int64_t columns = shape.pop_back_val();
  const int64_t rows = shape.pop_back_val();
  shape.append({count_of(columns, width), count_of(rows, kTileHeight), kTileHeight, width});
  return shape;
}

at::Tensor untile(const at::Tensor& storage, int32_t format, at::IntArrayRef sizes) {
  const at::DimVector shape = completed(sizes, format);
  const Tiles tiles = tiles_of(storage, format, shape);
  return without_padding(tiles.split.reshape(tiles.padded), shape)
      .clone(at::MemoryFormat::Contiguous)
      .view(sizes);
}

at::Tensor values_of(const TensorDescriptor& tensor) {
  if (!is_tiled(tensor.format)) return tensor.view();
  if (!is_transposed(tensor)) return untile(storage_of(tensor), tensor.format, tensor.sizes);
  return untile(storage_of(tensor), tensor.format, tensor.view().mT().sizes()).mT();
}

void tile(const at::Tensor& values, const TensorDescriptor& tensor) {
  const at::Tensor stored = is_transposed(tensor) ? values.mT() : values;
  const at::DimVector shape = completed(stored.sizes(), tensor.format);
  const Tiles tiles = tiles_of(storage_of(tensor), tensor.format, shape);
  const at::Tensor padded = at::zeros(tiles.padded, tiles.split.options());
  without_padding(padded, shape).copy_(stored.reshape(shape));
  tiles.split.copy_(padded.view(tiles.split.sizes()));
}

/// The core does the work: it untiles every operator's inputs, and tiles its outputs.
OPERATOR(aclnnNpuFormatCast, Moved source, Out target) { target = source; }

/// Tells the storage that aclnnNpuFormatCast needs. A tile is 32 bytes of `tile_dtype` wide.
/// The caller uses delete[] on the sizes.
NPUPORT_CANN_API runtime::Status aclnnNpuFormatCastCalculateSizeAndFormat(
    const void* source, int32_t format, DataType tile_dtype, int64_t** sizes, uint64_t* rank,
    int32_t* actual_format) {
  return runtime::guarded([&] {
    const auto tensor = Handles<TensorDescriptor>::get(source);
    if (sizes == nullptr || rank == nullptr || actual_format == nullptr) {
      throw runtime::Error(runtime::Status::operator_null_argument,
                           "aclnnNpuFormatCast has nowhere to put the storage's shape");
    }
    at::DimVector shape = tensor->sizes;
    if (format == kFractalNZ) {
      shape = nz_storage_sizes(shape, 256 / bits(tile_dtype));
    } else if (is_tiled(format)) {
      runtime::not_emulated(c10::str("aclnnNpuFormatCast to the format ", format));
    }
    *actual_format = format;
    *rank = shape.size();
    *sizes = new int64_t[*rank];
    std::ranges::copy(shape, *sizes);
  });
}

}  // namespace npuport::ops
