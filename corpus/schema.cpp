#include "corpus/schema.hpp"

#include <fmt/format.h>

#include "base/json.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t application_id = 0x57534d54;  // "WSMT"

// A migration never changes once it is released, and so uses none of the program's own types.

void to_format_1(const sql::Database& database) {
  database.execute(R"(
  CREATE TABLE settings (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, device TEXT NOT NULL, target TEXT NOT NULL, compiler TEXT NOT NULL,
    options TEXT NOT NULL, runtime TEXT NOT NULL, operator TEXT NOT NULL, operator_file TEXT NOT NULL,
    operator_text TEXT NOT NULL, shape TEXT NOT NULL, driver TEXT NOT NULL, floor_us REAL NOT NULL, bound TEXT NOT NULL,
    roofline TEXT NOT NULL);
  CREATE TABLE templates (hash TEXT PRIMARY KEY, name TEXT NOT NULL, files TEXT NOT NULL);
  CREATE TABLE outcomes (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL REFERENCES settings, template TEXT NOT NULL REFERENCES templates,
    genes TEXT NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL, time_us REAL, error REAL NOT NULL,
    evidence TEXT NOT NULL, plan TEXT, stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')));
  CREATE INDEX outcomes_by_time ON outcomes (setting, time_us);
  CREATE INDEX verified_by_time ON outcomes (setting, time_us) WHERE json_extract(evidence, '$.checks.full');
  CREATE TABLE results (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL REFERENCES settings, name TEXT NOT NULL, best TEXT NOT NULL,
    document TEXT NOT NULL, image BLOB NOT NULL, plan TEXT NOT NULL,
    stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
  CREATE TABLE rewrites (
    id TEXT PRIMARY KEY, setting TEXT NOT NULL, parent TEXT NOT NULL, child TEXT NOT NULL, model TEXT NOT NULL,
    prompt TEXT NOT NULL, reply TEXT NOT NULL, rejection TEXT NOT NULL, input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL, cost REAL NOT NULL, stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
  CREATE TABLE sweeps (
    id TEXT PRIMARY KEY, sweep TEXT NOT NULL, position INTEGER NOT NULL, device TEXT NOT NULL, name TEXT NOT NULL,
    state TEXT NOT NULL, note TEXT NOT NULL, inherited INTEGER NOT NULL, variants INTEGER NOT NULL, best_us REAL NOT NULL,
    seconds REAL NOT NULL, seconds_left REAL NOT NULL, process TEXT NOT NULL, heartbeat REAL NOT NULL);
)");
}

// Format 1 did not say whose fault a failure was. These are the ones that may have been the machine's.
void mark_inconclusive(const sql::Database& database) {
  database.execute(R"(
    ALTER TABLE outcomes ADD COLUMN inconclusive INTEGER NOT NULL DEFAULT 0;
    UPDATE outcomes SET inconclusive = 1
    WHERE setting IN (SELECT key FROM settings WHERE source != 'imported') AND reason != 'it failed when it was recorded'
      AND (status = 'timeout'
        OR status = 'compile_error' AND (reason LIKE 'the compiler died:%' OR reason LIKE '%out of memory%')
        OR status = 'crash' AND (reason LIKE 'it ended the worker:%' OR reason LIKE 'out of memory%'
          OR reason = 'it crashed while it was timed')))");
}

// Format 1 kept each result as the document of `tune --json`.
void type_results(const sql::Database& database) {
  database.execute(R"(
    ALTER TABLE results RENAME TO documents;
    CREATE TABLE results (
      id TEXT PRIMARY KEY, setting TEXT NOT NULL REFERENCES settings, name TEXT NOT NULL, workload TEXT NOT NULL,
      workload_name TEXT NOT NULL, best TEXT NOT NULL, calls REAL NOT NULL, max_error REAL, space REAL NOT NULL,
      space_exact INTEGER NOT NULL, budget_share REAL NOT NULL, front TEXT NOT NULL, baselines TEXT NOT NULL,
      account TEXT NOT NULL, image BLOB NOT NULL, plan TEXT NOT NULL,
      stored_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
    CREATE INDEX results_by_setting ON results (setting))");
  const auto only = [](const Json& object, std::initializer_list<const char*> keys) {
    Json part;
    for (const char* key : keys) part[key] = object.at(key);
    return part;
  };
  for (auto row = database.query("SELECT id, document FROM documents"); row.step();) {
    const std::string id = row.text();
    const Json entry = Json::parse(row.text());
    Json front = Json::array();
    for (const auto& point : entry.at("front"))
      front.push_back(only(point, {"id", "time_us", "rounds", "baseline", "speedup"}));
    const Json account = only(entry, {"verdict", "copy_fraction", "failures", "transfer", "notes"});
    database
        .query(R"(
          INSERT INTO results SELECT id, setting, name, '', '', best, json_extract(document, '$.calls'),
            json_extract(document, '$.max_error'), json_extract(document, '$.space.size'),
            NOT json_extract(document, '$.space.estimate'), json_extract(document, '$.budget_share'), ?,
            json_extract(document, '$.baselines'), ?, image, plan, stored_at FROM documents WHERE id = ?)",
               dumped(front), dumped(account), id)
        .step();
  }
  database.execute("DROP TABLE documents");
}

void to_format_2(const sql::Database& database) {
  database.execute("ALTER TABLE settings ADD COLUMN timing TEXT NOT NULL DEFAULT 'cold'");
  mark_inconclusive(database);
  type_results(database);
  database.execute(R"(
    ALTER TABLE rewrites ADD COLUMN move TEXT NOT NULL DEFAULT 'rewrite';
    ALTER TABLE rewrites ADD COLUMN donor TEXT NOT NULL DEFAULT '';
    ALTER TABLE rewrites ADD COLUMN idea TEXT NOT NULL DEFAULT '')");
}

constexpr std::array migrations{to_format_1, to_format_2};
static_assert(migrations.size() == corpus_format);

}  // namespace

int format_of(const sql::Database& database) {
  auto header = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
      "pragma_user_version");
  header.step();
  const std::int64_t id = header.integer();
  const std::int64_t version = header.integer();
  if (header.integer() == 0 && id == 0) return 0;
  const std::string name = database.name();
  if (id != application_id || version < 1)
    throw InputError(fmt::format("{}: error: this database is not a warpsmith corpus", name));
  if (version > corpus_format) {
    throw InputError(
        fmt::format("{}: error: this corpus has format {}, from a newer warpsmith; this one reads up to {}",
                    name, version, corpus_format));
  }
  return static_cast<int>(version);
}

void migrate(const sql::Database& database) {
  if (format_of(database) == corpus_format) return;
  try {
    database.transaction([&] {
      // Another process may have been first.
      for (int format = format_of(database); format < corpus_format; ++format)
        migrations.at(static_cast<std::size_t>(format))(database);
      database.execute(
          fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, corpus_format));
    });
  } catch (const Json::exception& error) {
    database.refuse(fmt::format("it holds a damaged result: {}", error.what()));
  }
}

}  // namespace warpsmith
