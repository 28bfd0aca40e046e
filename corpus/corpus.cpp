#include "corpus/corpus.hpp"

#include <fmt/format.h>

#include <chrono>

#include "base/text.hpp"
#include "dsl/json.hpp"

namespace warpsmith {
namespace {

constexpr const char* setting_columns =
    "source, device, target, compiler, options, runtime, operator, operator_file, operator_text, shape, "
    "driver, floor_us, bound, roofline, timing";

constexpr const char* select_records =
    "SELECT id, setting, name, hash, genes, status, reason, time_us, error, evidence, stored_at, "
    "inconclusive "
    "FROM outcomes JOIN templates ON hash = template ";

constexpr const char* store_outcome =
    R"(INSERT INTO outcomes (id, setting, template, genes, status, reason, time_us, error, evidence, plan)
       VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, nullif(?, ''))
       ON CONFLICT (id) DO UPDATE SET status = excluded.status, reason = excluded.reason,
         time_us = excluded.time_us, error = excluded.error, evidence = excluded.evidence,
         plan = coalesce(excluded.plan, plan), inconclusive = 0
       WHERE inconclusive OR status NOT IN ('wrong', 'crash'))";

// In KiB. It holds a million imported outcomes, which are visited in no order.
constexpr const char* large_cache = "PRAGMA cache_size = -280000";

std::string evidence_of(const Outcome& outcome) {
  return dumped({{"samples", outcome.samples},
                 {"worst", outcome.worst},
                 {"checks", outcome.checks},
                 {"below_floor", outcome.below_floor},
                 {"resources", outcome.resources},
                 {"code_hash", outcome.code_hash},
                 {"seed", outcome.seed},
                 {"counters", outcome.counters},
                 {"disturbed", outcome.disturbed}});
}

void store_with(sql::Statement& statement, const Record& record, const std::string& evidence,
                const std::string& plan) {
  const Outcome& outcome = record.outcome;
  statement
      .bind(record.id, record.setting, record.template_hash, dumped(record.genes), name_of(outcome.status),
            outcome.reason, outcome.ok() ? outcome.time_us : 0.0, outcome.error, evidence, plan)
      .step();
}

// Only a file's name is kept: where it lay is of no use on another machine.
SourceFile portable(const SourceFile& file) { return {fs::path(file.path).filename(), file.text}; }

template <class Read>
auto undamaged(const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("error: the corpus holds a damaged row: {}", error.what()));
  }
}

Setting read_setting(sql::Statement& row) {
  return undamaged([&] {
    return Setting{enum_named<Provenance>(row.text()).value_or(Provenance::imported),
                   row.text(),
                   Json::parse(row.text()).get<Target>(),
                   row.text(),
                   row.text(),
                   row.text(),
                   row.text(),
                   {row.text(), row.text()},
                   Json::parse(row.text()).get<Shape>(),
                   row.text(),
                   row.real(),
                   enum_named<Bound>(row.text()).value_or(Bound::none),
                   Json::parse(row.text()).get<Roofline>(),
                   enum_named<Timing>(row.text()).value_or(Timing::cold)};
  });
}

Record read_record(sql::Statement& row, bool with_evidence = true) {
  Record record{row.text(), row.text(), row.text(), row.text(), Json::parse(row.text()).get<Genes>()};
  Outcome& outcome = record.outcome;
  outcome.status = enum_named<Status>(row.text()).value_or(Status::crash);
  outcome.reason = row.text();
  outcome.time_us = row.real();
  outcome.error = row.real();
  const std::string written = row.text();
  record.stored_at = row.text();
  outcome.inconclusive = row.integer() != 0;
  if (!with_evidence) return record;
  const Json evidence = Json::parse(written);
  evidence.at("samples").get_to(outcome.samples);
  evidence.at("checks").get_to(outcome.checks);
  // An imported time has no more.
  if (evidence.size() == 2) return record;
  evidence.at("worst").get_to(outcome.worst);
  evidence.at("below_floor").get_to(outcome.below_floor);
  evidence.at("resources").get_to(outcome.resources);
  evidence.at("code_hash").get_to(outcome.code_hash);
  evidence.at("seed").get_to(outcome.seed);
  evidence.at("counters").get_to(outcome.counters);
  evidence.at("disturbed").get_to(outcome.disturbed);
  return record;
}

std::vector<Record> read_records(sql::Statement rows) {
  std::vector<Record> records;
  while (rows.step()) records.push_back(undamaged([&] { return read_record(rows); }));
  return records;
}

}  // namespace

std::string outcome_id(const std::string& setting_key, const std::string& template_hash, const Genes& genes) {
  return fingerprint({setting_key, template_hash, describe(genes)});
}

StoredTemplate StoredTemplate::of(const Template& kernel) {
  StoredTemplate stored{kernel.name, kernel.hash(), portable(kernel.source()), {}};
  for (const auto& include : kernel.includes) stored.includes.push_back(portable(*include.source));
  return stored;
}

Template StoredTemplate::parse(const Operator& op) const {
  Template kernel = parse_template(make_source(source.path, source.text));
  if (kernel.includes.size() != includes.size())
    fail(kernel.where, "the corpus lacks this template's includes");
  for (std::size_t i = 0; i < includes.size(); ++i)
    kernel.includes[i].source = make_source(includes[i].path, includes[i].text);
  bind_template(kernel, op);
  return kernel;
}

void Corpus::add(const Setting& setting) {
  database_
      .query(fmt::format("INSERT OR IGNORE INTO settings (key, {}) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                         setting_columns),
             setting.key(), name_of(setting.source), setting.device, dumped(setting.target), setting.compiler,
             setting.options, setting.runtime, setting.operator_name, portable(setting.op).path,
             setting.op.text, dumped(setting.shape), setting.driver, setting.floor_us, name_of(setting.bound),
             dumped(setting.roofline), name_of(setting.timing))
      .step();
}

void Corpus::add(const StoredTemplate& kernel) {
  Json files = kernel.includes;
  files.insert(files.begin(), Json(kernel.source));
  database_.query("INSERT OR IGNORE INTO templates VALUES (?,?,?)", kernel.hash, kernel.name, dumped(files))
      .step();
}

void Corpus::store(const Record& record, const Plan* plan) {
  if (record.outcome.inconclusive) return;
  sql::Statement statement(database_, store_outcome);
  store_with(statement, record, evidence_of(record.outcome), plan != nullptr ? dumped(*plan) : "");
}

void Corpus::store_times(std::size_t count, const std::function<Record(std::size_t)>& record_at) {
  database_.execute(large_cache);
  sql::Statement statement(database_, store_outcome);
  // Only what queries ask about.
  const std::string none = R"({"checks":{"full":false},"samples":0})";
  for (std::size_t i = 0; i < count; ++i) store_with(statement.reset(), record_at(i), none, "");
}

std::int64_t Corpus::atomically(const std::function<void()>& changes) {
  std::int64_t added = 0;
  database_.transaction([&] {
    const std::int64_t before = count();
    changes();
    added = count() - before;
  });
  return added;
}

std::int64_t Corpus::merge(const fs::path& other) {
  if (fs::equivalent(other, database_.name())) return 0;
  const CorpusFile theirs(other, Access::read);
  // Each ranking ends with the remaining columns, so that only equal rows tie.
  const auto take = [&](const char* table, const char* key, const char* ranking) {
    const auto of = [&](const char* row) { return fmt::format(fmt::runtime(ranking), row); };
    database_.execute(
        fmt::format("REPLACE INTO main.{0} SELECT * FROM other.{0} AS theirs WHERE NOT EXISTS "
                    "(SELECT 1 FROM main.{0} AS ours WHERE ours.{1} = theirs.{1} AND ({2}) >= ({3}))",
                    table, key, of("ours"), of("theirs")));
  };
  database_.query("ATTACH ? AS other", theirs.database().uri()).step();
  const std::int64_t added = atomically([&] {
    take("settings", "key", "{0}.driver, {0}.floor_us, {0}.bound, {0}.roofline, {0}.operator_file");
    take("templates", "hash", "{0}.files");
    take("results", "id", "{0}.stored_at, {0}.front, {0}.baselines, {0}.account");
    take("rewrites", "id", "{0}.stored_at");
    take("sweeps", "id", "{0}.heartbeat, {0}.process");
    take("outcomes", "id",
         "NOT {0}.inconclusive, {0}.status != 'ok', "
         "json_extract({0}.evidence, '$.checks.full'), json_extract({0}.evidence, "
         "'$.samples'), {0}.stored_at, "
         "coalesce({0}.time_us, 0), {0}.error, {0}.status, {0}.reason, {0}.evidence, coalesce({0}.plan, '')");
    theirs.database().check_unchanged();
  });
  database_.execute("DETACH other");
  return added;
}

std::int64_t Corpus::count() const { return database_.scalar("SELECT count(*) FROM outcomes"); }

std::vector<SettingSummary> Corpus::settings(const std::string& operator_name) const {
  std::vector<SettingSummary> summaries;
  auto rows = database_.query(
      fmt::format("SELECT {}, count(*), count(time_us) FROM settings JOIN outcomes ON setting = key "
                  "WHERE ?1 = '' OR operator = ?1 COLLATE NOCASE GROUP BY key ORDER BY operator, shape, "
                  "source, device, key",
                  setting_columns),
      operator_name);
  while (rows.step()) summaries.push_back({read_setting(rows), rows.integer(), rows.integer()});
  return summaries;
}

std::vector<Setting> Corpus::settings_of(const std::string& operator_name) const {
  std::vector<Setting> found;
  auto rows = database_.query(
      fmt::format(
          "SELECT {} FROM settings WHERE (?1 = '' OR operator = ?1 COLLATE NOCASE) AND EXISTS "
          "(SELECT 1 FROM outcomes WHERE setting = key) ORDER BY operator, shape, source, device, key",
          setting_columns),
      operator_name);
  while (rows.step()) found.push_back(read_setting(rows));
  return found;
}

Record Corpus::record_at(std::int64_t row) const {
  return read_records(database_.query(fmt::format("{} WHERE outcomes.rowid = ?", select_records), row)).at(0);
}

Setting Corpus::setting(const std::string& key) const {
  auto row = database_.query(fmt::format("SELECT {} FROM settings WHERE key = ?", setting_columns), key);
  if (!row.step()) fail({}, "the corpus lacks the setting of one of its outcomes");
  return read_setting(row);
}

StoredTemplate Corpus::stored_template(const std::string& hash) const {
  auto row = database_.query("SELECT name, files FROM templates WHERE hash = ?", hash);
  if (!row.step()) fail({}, "the corpus lacks the template of one of its outcomes");
  return undamaged([&] {
    StoredTemplate stored{row.text(), hash, {}, {}};
    const Json files = Json::parse(row.text());
    files.at(0).get_to(stored.source);
    for (std::size_t i = 1; i < files.size(); ++i) stored.includes.push_back(files[i].get<SourceFile>());
    return stored;
  });
}

std::vector<Record> Corpus::records(const std::string& setting_key, std::int64_t most) const {
  return read_records(
      database_.query(fmt::format("{} WHERE setting = ? ORDER BY time_us NULLS LAST LIMIT ?", select_records),
                      setting_key, most));
}

void Corpus::for_each_time(const std::string& setting_key,
                           const std::function<void(const Record&)>& visit) const {
  database_.execute(large_cache);
  auto rows = database_.query(fmt::format("{} WHERE setting = ? ORDER BY time_us NULLS LAST", select_records),
                              setting_key);
  while (rows.step()) visit(undamaged([&] { return read_record(rows, false); }));
}

Record Corpus::leader(const std::string& setting_key) const {
  auto verified = read_records(
      database_.query(fmt::format("{} WHERE setting = ? AND time_us > 0 AND json_extract(evidence, "
                                  "'$.checks.full') ORDER BY time_us LIMIT 1",
                                  select_records),
                      setting_key));
  return verified.empty() ? records(setting_key, 1).at(0) : std::move(verified.front());
}

std::vector<Record> Corpus::verified_within(const std::string& setting_key, double time_us) const {
  return read_records(database_.query(
      fmt::format(
          "{} WHERE setting = ? AND time_us < ? AND json_extract(evidence, '$.checks.full') ORDER BY time_us",
          select_records),
      setting_key, time_us));
}

Record Corpus::record(const std::string& prefix, const std::string& hint) const {
  auto found = matching(prefix);
  if (found.empty())
    fail({}, fmt::format("the corpus has no outcome whose id starts with '{}'{}", prefix, hint));
  if (found.size() > 1)
    fail({},
         fmt::format("'{}' starts both {} and {}; give more of the id", prefix, found[0].id, found[1].id));
  return std::move(found.front());
}

std::vector<Record> Corpus::matching(const std::string& prefix) const {
  if (prefix.empty()) return {};
  return read_records(database_.query(
      fmt::format("{} WHERE id >= ?1 AND id < ?1 || 'g' AND substr(id, 1, length(?1)) = ?1 LIMIT 2",
                  select_records),
      lowercase(prefix)));
}

std::optional<Record> Corpus::counterpart(const std::string& setting_key, const Record& record) const {
  auto found = matching(outcome_id(setting_key, record.template_hash, record.genes));
  if (found.empty()) {
    found = read_records(
        database_.query(fmt::format("{} WHERE outcomes.rowid IN (SELECT rowid FROM outcomes WHERE setting = "
                                    "? AND time_us > 0 ORDER BY time_us LIMIT 2000) "
                                    "AND name = ? AND genes = ? ORDER BY time_us LIMIT 1",
                                    select_records),
                        setting_key, record.template_name, dumped(record.genes)));
  }
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

}  // namespace warpsmith
