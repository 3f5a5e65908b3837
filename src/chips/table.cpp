#include "chips/table.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <stdexcept>

#include "base/text.h"
#include "chips/embedded.h"

namespace npuport::chips {

Row::Row(const Table& table, std::vector<std::string_view> cells)
    : table_(&table), cells_(std::move(cells)) {
  if (cells_.size() != table.columns().size()) {
    throw std::invalid_argument(concat({"has ", std::to_string(cells_.size()), " cells, not ",
                                        std::to_string(table.columns().size())}));
  }
  if ((*this)["source"].empty()) throw std::invalid_argument("names no source");
  if (table.has_column("chips")) chips_ = list("chips");
  if (table.has_column("torch")) torch_ = VersionRange::parse((*this)["torch"]);
}

std::string_view Row::operator[](std::string_view column) const {
  const auto columns = table_->columns();
  const auto found = std::ranges::find(columns, column);
  if (found == columns.end()) {
    throw std::out_of_range(concat({"table ", table_->name(), " has no column '", column, "'"}));
  }
  return cells_[found - columns.begin()];
}

std::vector<std::string_view> Row::list(std::string_view column) const {
  return split((*this)[column], ' ');
}

std::int64_t Row::number(std::string_view column) const {
  const std::string_view cell = (*this)[column];
  std::int64_t value = 0;
  const auto [rest, error] = std::from_chars(cell.begin(), cell.end(), value);
  if (error != std::errc{} || rest != cell.end()) {
    throw std::invalid_argument(concat({column, " of ", key(), " is '", cell, "', not a number"}));
  }
  return value;
}

bool Row::flag(std::string_view column) const {
  const std::string_view cell = (*this)[column];
  if (cell != "yes" && cell != "no") {
    throw std::invalid_argument(concat({column, " of ", key(), " is '", cell, "', not yes or no"}));
  }
  return cell == "yes";
}

bool Row::applies_to(const Target& target) const {
  return (chips_.empty() || std::ranges::find(chips_, target.chip.name) != chips_.end()) &&
         torch_.contains(target.torch);
}

const Table& Table::get(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string_view, Table> tables;
  const auto embedded = embedded_tables();
  const auto file = std::ranges::find(embedded, name, &EmbeddedTable::name);
  if (file == embedded.end()) {
    throw std::out_of_range(concat({"the knowledge base has no table '", name, "'"}));
  }
  const std::scoped_lock lock(mutex);
  return tables.try_emplace(file->name, file->name, file->text).first->second;
}

std::vector<std::string_view> Table::names() {
  std::vector<std::string_view> names;
  for (const EmbeddedTable& file : embedded_tables()) names.push_back(file.name);
  return names;
}

Table::Table(std::string_view name, std::string_view text) : name_(name) {
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    try {
      add_line(line);
    } catch (const std::logic_error& error) {
      throw std::invalid_argument(
          concat({"data/", name, ".tsv:", std::to_string(number), ": ", error.what()}));
    }
  }
}

void Table::add_line(std::string_view line) {
  if (columns_.empty()) {
    columns_ = split(line, '\t');
    return;
  }
  rows_.push_back(Row(*this, split(line, '\t')));
  rows_by_key_[rows_.back().key()].push_back(rows_.size() - 1);
}

bool Table::has_column(std::string_view column) const {
  return std::ranges::find(columns_, column) != columns_.end();
}

std::vector<const Row*> Table::find_all(std::string_view key, const Target& target) const {
  std::vector<const Row*> found;
  if (const auto indices = rows_by_key_.find(key); indices != rows_by_key_.end()) {
    for (const std::size_t index : indices->second) {
      if (rows_[index].applies_to(target)) found.push_back(&rows_[index]);
    }
  }
  return found;
}

const Row* Table::find(std::string_view key, const Target& target) const {
  const auto found = find_all(key, target);
  return found.empty() ? nullptr : found.front();
}

}  // namespace npuport::chips
