#include "corpus/corpus.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "dsl/json.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t application_id = 0x57534d54;  // "WSMT"

constexpr const char* schema = R"(
  CREATE TABLE IF NOT EXISTS settings (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, device TEXT NOT NULL, target TEXT NOT NULL, compiler TEXT NOT NULL,
    options TEXT NOT NULL, runtime TEXT NOT NULL, operator TEXT NOT NULL, operator_file TEXT NOT NULL,
    operator_text TEXT NOT NULL, shape TEXT NOT NULL, driver TEXT NOT NULL, floor_us REAL NOT NULL, bound TEXT NOT NULL,
    roofline TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS templates (hash TEXT PRIMARY KEY, name TEXT NOT NULL, files TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS outcomes (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL REFERENCES settings, template TEXT NOT NULL REFERENCES templates,
    genes TEXT NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL, time_us REAL, error REAL NOT NULL,
    evidence TEXT NOT NULL, plan TEXT, stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')));
  CREATE INDEX IF NOT EXISTS outcomes_by_time ON outcomes (setting, time_us);
  CREATE INDEX IF NOT EXISTS verified_by_time ON outcomes (setting, time_us) WHERE json_extract(evidence, '$.checks.full');
  CREATE TABLE IF NOT EXISTS results (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL REFERENCES settings, name TEXT NOT NULL, best TEXT NOT NULL,
    document TEXT NOT NULL, image BLOB NOT NULL, plan TEXT NOT NULL,
    stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
  CREATE TABLE IF NOT EXISTS rewrites (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL, parent TEXT NOT NULL, child TEXT NOT NULL, model TEXT NOT NULL,
    prompt TEXT NOT NULL, reply TEXT NOT NULL, rejection TEXT NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cost REAL NOT NULL, stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
  CREATE TABLE IF NOT EXISTS sweeps (
    id TEXT PRIMARY KEY, sweep TEXT NOT NULL, position INTEGER NOT NULL, device TEXT NOT NULL, name TEXT NOT NULL,
    state TEXT NOT NULL, note TEXT NOT NULL, inherited INTEGER NOT NULL, variants INTEGER NOT NULL, best_us REAL NOT NULL,
    seconds REAL NOT NULL, seconds_left REAL NOT NULL, process TEXT NOT NULL, heartbeat REAL NOT NULL);
)";

constexpr const char* setting_columns =
    "source, device, target, compiler, options, runtime, operator, operator_file, operator_text, shape, "
    "driver, floor_us, bound, roofline";

constexpr const char* select_records =
    "SELECT id, setting, name, hash, genes, status, reason, time_us, error, evidence, stored_at "
    "FROM outcomes JOIN templates ON hash = template ";

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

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
    return Setting{row.text(),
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
                   row.text(),
                   Json::parse(row.text()).get<Roofline>()};
  });
}

Record read_record(sql::Statement& row) {
  Record record{row.text(), row.text(), row.text(), row.text(), Json::parse(row.text()).get<Genes>()};
  Outcome& outcome = record.outcome;
  outcome.status = static_cast<Status>(
      find_name(status_names(), row.text()).value_or(static_cast<std::size_t>(Status::crash)));
  outcome.reason = row.text();
  outcome.time_us = row.real();
  outcome.error = row.real();
  const Json evidence = Json::parse(row.text());
  evidence.at("samples").get_to(outcome.samples);
  evidence.at("worst").get_to(outcome.worst);
  evidence.at("checks").get_to(outcome.checks);
  evidence.at("below_floor").get_to(outcome.below_floor);
  evidence.at("resources").get_to(outcome.resources);
  evidence.at("code_hash").get_to(outcome.code_hash);
  evidence.at("seed").get_to(outcome.seed);
  evidence.at("counters").get_to(outcome.counters);
  evidence.at("disturbed").get_to(outcome.disturbed);
  record.stored_at = row.text();
  return record;
}

std::vector<Record> read_records(sql::Statement rows) {
  std::vector<Record> records;
  while (rows.step()) records.push_back(undamaged([&] { return read_record(rows); }));
  return records;
}

fs::path with_folder(const fs::path& path, Corpus::Access access) {
  std::error_code error;
  if (access == Corpus::Access::write && path.has_parent_path())
    fs::create_directories(path.parent_path(), error);
  if (access == Corpus::Access::read && !fs::exists(path, error))
    fail({}, fmt::format("there is no corpus at {}; 'warpsmith tune' makes one", path.string()));
  return path;
}

}  // namespace

std::string Setting::key() const {
  return fingerprint({source, device, target.name(), std::to_string(target.sms), compiler, options, runtime,
                      op.text, describe(shape)});
}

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

Corpus::Corpus(const fs::path& path, Access access)
    : database_(with_folder(path, access), access == Access::write) {
  // SQLite does not wait when two processes switch a new file to write-ahead logging at once.
  constexpr int attempts = 20;
  for (int attempt = 1;; ++attempt) {
    try {
      create_or_check(path, access);
      return;
    } catch (const MachineError& error) {
      if (attempt == attempts || std::string_view(error.what()).find("locked") == std::string_view::npos)
        throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(10 * attempt));
    }
  }
}

void Corpus::create_or_check(const fs::path& path, Access access) {
  auto header = database_.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
      "pragma_user_version");
  header.step();
  const std::int64_t id = header.integer();
  const std::int64_t version = header.integer();
  empty_ = header.integer() == 0 && id == 0;
  header.step();
  if (!empty_ && id != application_id)
    throw InputError(fmt::format("{}: error: this database is not a warpsmith corpus", path.string()));
  if (version > format) {
    throw InputError(
        fmt::format("{}: error: this corpus has format {}, from a newer warpsmith; this one reads up to {}",
                    path.string(), version, format));
  }
  if (access == Access::read) return;
  // A commit then survives the death of the process without waiting for the disk.
  database_.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  if (!empty_) return;
  database_.execute(
      fmt::format("BEGIN IMMEDIATE; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT", schema,
                  application_id, format));
  empty_ = false;
}

void Corpus::add(const Setting& setting) {
  database_
      .query(fmt::format("INSERT OR IGNORE INTO settings (key, {}) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                         setting_columns),
             setting.key(), setting.source, setting.device, dumped(setting.target), setting.compiler,
             setting.options, setting.runtime, setting.operator_name, portable(setting.op).path,
             setting.op.text, dumped(setting.shape), setting.driver, setting.floor_us, setting.bound,
             dumped(setting.roofline))
      .step();
}

void Corpus::add(const StoredTemplate& kernel) {
  Json files = kernel.includes;
  files.insert(files.begin(), Json(kernel.source));
  database_.query("INSERT OR IGNORE INTO templates VALUES (?,?,?)", kernel.hash, kernel.name, dumped(files))
      .step();
}

void Corpus::store(const Record& record, const Plan* plan) {
  const Outcome& outcome = record.outcome;
  const Json evidence{{"samples", outcome.samples},     {"worst", outcome.worst},
                      {"checks", outcome.checks},       {"below_floor", outcome.below_floor},
                      {"resources", outcome.resources}, {"code_hash", outcome.code_hash},
                      {"seed", outcome.seed},           {"counters", outcome.counters},
                      {"disturbed", outcome.disturbed}};
  database_
      .query(
          "INSERT INTO outcomes (id, setting, template, genes, status, reason, time_us, error, evidence, "
          "plan) "
          "VALUES (?,?,?,?,?,?,nullif(?, 0),?,?,nullif(?, '')) ON CONFLICT (id) DO UPDATE SET status = "
          "excluded.status, "
          "reason = excluded.reason, time_us = excluded.time_us, error = excluded.error, evidence = "
          "excluded.evidence, "
          "plan = coalesce(excluded.plan, plan)",
          record.id, record.setting, record.template_hash, dumped(record.genes), name_of(outcome.status),
          outcome.reason, outcome.ok() ? outcome.time_us : 0.0, outcome.error, dumped(evidence),
          plan != nullptr ? dumped(*plan) : "")
      .step();
}

std::int64_t Corpus::atomically(const std::function<void()>& changes) {
  database_.execute("BEGIN IMMEDIATE");
  try {
    const std::int64_t before = count();
    changes();
    const std::int64_t added = count() - before;
    database_.execute("COMMIT");
    return added;
  } catch (...) {
    database_.roll_back();
    throw;
  }
}

std::int64_t Corpus::merge(const fs::path& other) {
  if (fs::equivalent(other, database_.path()) || Corpus(other, Access::read).blank()) return 0;
  // Each ranking ends with the remaining columns, so that only equal rows tie.
  const auto take = [&](const char* table, const char* key, const char* ranking) {
    const auto of = [&](const char* row) { return fmt::format(fmt::runtime(ranking), row); };
    database_.execute(
        fmt::format("REPLACE INTO main.{0} SELECT * FROM other.{0} AS theirs WHERE NOT EXISTS "
                    "(SELECT 1 FROM main.{0} AS ours WHERE ours.{1} = theirs.{1} AND ({2}) >= ({3}))",
                    table, key, of("ours"), of("theirs")));
  };
  database_.query("ATTACH ? AS other", fs::absolute(other).string()).step();
  const std::int64_t added = atomically([&] {
    take("settings", "key", "{0}.driver, {0}.floor_us, {0}.bound, {0}.roofline, {0}.operator_file");
    take("templates", "hash", "{0}.files");
    take("results", "id", "{0}.stored_at, {0}.document");
    take("rewrites", "id", "{0}.stored_at");
    take("sweeps", "id", "{0}.heartbeat, {0}.process");
    take("outcomes", "id",
         "{0}.status != 'ok', json_extract({0}.evidence, '$.checks.full'), json_extract({0}.evidence, "
         "'$.samples'), {0}.stored_at, "
         "coalesce({0}.time_us, 0), {0}.error, {0}.status, {0}.reason, {0}.evidence, coalesce({0}.plan, '')");
  });
  database_.execute("DETACH other");
  return added;
}

std::int64_t Corpus::count() const { return empty_ ? 0 : database_.scalar("SELECT count(*) FROM outcomes"); }

std::vector<SettingSummary> Corpus::settings(const std::string& operator_name) const {
  std::vector<SettingSummary> summaries;
  if (empty_) return summaries;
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
  if (empty_) return found;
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

Record Corpus::leader(const std::string& setting_key) const {
  auto verified = read_records(
      database_.query(fmt::format("{} WHERE setting = ? AND time_us > 0 AND json_extract(evidence, "
                                  "'$.checks.full') ORDER BY time_us LIMIT 1",
                                  select_records),
                      setting_key));
  return verified.empty() ? records(setting_key, 1).at(0) : std::move(verified.front());
}

std::vector<Record> Corpus::matching(const std::string& prefix) const {
  if (empty_ || prefix.empty()) return {};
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
