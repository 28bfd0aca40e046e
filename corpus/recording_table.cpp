#include "corpus/recording_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "base/text.hpp"
#include "corpus/table.hpp"

namespace warpsmith {
namespace {

struct NamedColumn {
  std::size_t position;
  std::string name;
};

struct TableLayout {
  explicit TableLayout(const TableRow& header)
      : width(header.cells.size()), error(find_name(header.cells, error_column)) {
    std::set<std::string> seen;
    for (const auto& name : header.cells) {
      if (!name.empty() && !seen.insert(name).second)
        fail(header.where, fmt::format("the column '{}' is there twice", name));
    }
    const auto status_at = find_name(header.cells, "status");
    const auto time_at = find_name(header.cells, "time_ms");
    if (!status_at || !time_at)
      fail(header.where, "a recording's header needs the columns 'status' and 'time_ms'");
    status = *status_at;
    time = *time_at;
    for (std::size_t i = 0; i < width; ++i) {
      const std::string& name = header.cells[i];
      if (i == status || i == time || i == error || name.empty()) continue;
      if (lowercase(name).starts_with(counter_prefix)) {
        counters.push_back({i, name.substr(counter_prefix.size())});
      } else {
        genes.push_back({i, lowercase(name) == template_column ? template_column : name});
      }
    }
    if (genes.size() > max_genes)
      fail(header.where, fmt::format("a recording has at most {} parameters", max_genes));
  }

  /// Turns some of the parameters' columns into remarks.
  void set_aside(const std::function<bool(const NamedColumn&)>& is_remark) {
    for (const auto& column : genes) {
      if (is_remark(column)) remarks.push_back(column.name);
    }
    std::erase_if(genes, is_remark);
  }

  [[nodiscard]] RecordedRow read(TableRow row) const {
    if (row.cells.size() <= status || row.cells.size() > width)
      fail(row.where, fmt::format("this row has {} fields, and the header {}", row.cells.size(), width));
    row.cells.resize(width);
    RecordedRow recorded;
    for (const auto& [position, name] : genes) {
      if (!row.cells[position].empty()) recorded.genes[name] = plain_value(std::move(row.cells[position]));
    }
    // In the order of Status.
    static const std::vector<std::string> statuses{"ok", "compile_error", "wrong", "runtime_error"};
    const auto found = find_name(statuses, row.cells[status]);
    if (!found)
      fail(row.where,
           fmt::format("unknown status '{}'{}", row.cells[status], suggestion(row.cells[status], statuses)));
    recorded.status = static_cast<Status>(*found);
    if (recorded.status != Status::ok) return recorded;
    recorded.time_us = 1000 * parse_real(row.cells[time]).value_or(0);
    if (recorded.time_us <= 0)
      fail(row.where, fmt::format("time_ms is '{}', not a positive number such as 1.25", row.cells[time]));
    if (error) {
      recorded.error = parse_real(row.cells[*error]).value_or(-1);
      if (recorded.error < 0)
        fail(row.where,
             fmt::format("{} is '{}', not a number such as 0.002", error_column, row.cells[*error]));
    }
    for (const auto& [position, name] : counters) {
      if (const auto value = parse_real(row.cells[position])) recorded.counters[name] = *value;
    }
    return recorded;
  }

  std::size_t width;
  std::size_t status = 0;
  std::size_t time = 0;
  std::optional<std::size_t> error;
  std::vector<NamedColumn> genes;
  std::vector<NamedColumn> counters;
  std::vector<std::string> remarks;
};

// Rows, told apart by the hashes of their parameters.
class Distinct {
 public:
  bool add(const RecordedRow& row) { return seen_.insert(hash64(describe(row.genes))).second; }

 private:
  std::unordered_set<std::uint64_t> seen_;
};

TableLayout for_job(TableLayout layout, const WantedRows& wanted) {
  layout.set_aside([&](const NamedColumn& column) {
    return column.name != template_column && !find_name(wanted.genes, column.name);
  });
  return layout;
}

TableLayout with_remarks_after_results(const TableLayout& all, const Source& source) {
  TableLayout fewer = all;
  fewer.set_aside(
      [&](const NamedColumn& column) { return column.position > std::min(all.status, all.time); });
  if (fewer.remarks.empty() || fewer.genes.empty()) return all;
  Distinct rows;
  bool header = true;
  bool distinct = true;
  read_table(source, [&](TableRow row) {
    if (!std::exchange(header, false) && distinct) distinct = rows.add(fewer.read(std::move(row)));
  });
  return distinct ? fewer : all;
}

}  // namespace

std::vector<std::string> read_recorded_rows(const Source& source, const std::optional<WantedRows>& wanted,
                                            const std::function<void(RecordedRow)>& visit) {
  std::optional<TableLayout> layout;
  Distinct rows;
  bool any = false;
  read_table(source, [&](TableRow row) {
    if (!layout) {
      layout =
          wanted ? for_job(TableLayout(row), *wanted) : with_remarks_after_results(TableLayout(row), source);
      return;
    }
    const Location where = row.where;
    RecordedRow recorded = layout->read(std::move(row));
    any = true;
    const auto named = recorded.genes.find(template_column);
    if (wanted && named != recorded.genes.end() && std::ranges::count(wanted->templates, named->second) == 0)
      return;
    if (!rows.add(recorded)) {
      const std::string remarks = join(layout->remarks, ", ");
      fail(where, "this configuration has a row already" +
                      (remarks.empty() ? "" : "; these columns are no genes, and do not count: " + remarks));
    }
    visit(std::move(recorded));
  });
  if (!layout || !any) fail({source}, "this recording has no rows");
  return names_of(layout->genes);
}

}  // namespace warpsmith
