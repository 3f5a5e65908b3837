#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "chips/chip.h"

namespace npuport::chips {

class Table;

/// One fact. Asking for a column that its table lacks throws std::out_of_range.
class Row {
 public:
  std::string_view operator[](std::string_view column) const;
  /// The cell's words, which single spaces separate.
  std::vector<std::string_view> list(std::string_view column) const;
  std::int64_t number(std::string_view column) const;
  /// Whether the cell is "yes"; the only other value is "no".
  bool flag(std::string_view column) const;

  /// The first cell, by which rows are looked up.
  std::string_view key() const { return cells_.front(); }
  /// Whether the fact holds for this chip and this release of torch.
  bool applies_to(const Target& target) const;

 private:
  friend class Table;
  Row(const Table& table, std::vector<std::string_view> cells);

  const Table* table_;
  std::vector<std::string_view> cells_;
  std::vector<std::string_view> chips_;
  VersionRange torch_;
};

/// A file of the knowledge base: tab-separated rows under a header, and comment lines that start
/// with '#'. Every row has a `source`. The columns `chips` (families) and `torch` (a version
/// range) narrow where a row holds; empty or absent, they mean everywhere.
class Table {
 public:
  /// The table data/NAME.tsv, read on first use. Throws std::out_of_range if there is none.
  static const Table& get(std::string_view name);
  static std::vector<std::string_view> names();

  /// `text` must outlive the table. Throws std::invalid_argument, with the line, on a bad row.
  Table(std::string_view name, std::string_view text);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  std::string_view name() const { return name_; }
  std::span<const std::string_view> columns() const { return columns_; }
  bool has_column(std::string_view column) const;
  std::span<const Row> rows() const { return rows_; }

  /// The rows with this key that hold for `target`, in the file's order.
  std::vector<const Row*> find_all(std::string_view key, const Target& target) const;
  /// The first of those, or null.
  const Row* find(std::string_view key, const Target& target) const;

 private:
  void add_line(std::string_view line);

  std::string name_;
  std::vector<std::string_view> columns_;
  std::vector<Row> rows_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> rows_by_key_;
};

}  // namespace npuport::chips
