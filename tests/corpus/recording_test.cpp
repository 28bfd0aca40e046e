#include "corpus/recording.hpp"

#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("a recording reads back as it was written") {
  const Scratch scratch;
  const fs::path path = scratch / "card.csv.gz";
  write_recording(path,
                  {{{{"T", "32"}, {"U", "1"}, {"L", "xor"}}, Status::ok, 12.5, 1e-3},
                   {{{"T", "64"}, {"U", "1"}}, Status::timeout}},
                  {.device = "card", .shape = {{"M", 3}}});
  const Recording recording = read_recording(path);
  CHECK(recording.columns == std::vector<std::string>{"L", "T"});
  REQUIRE(recording.rows.size() == 2);
  CHECK((near(recording.rows[0].time_us, 12.5) && recording.rows[0].error == 1e-3));
  CHECK((recording.rows[1].status == Status::crash && recording.rows[1].genes == Genes{{"T", "64"}}));
  CHECK(recording.label.value_or(RecordingLabel{}).fixed == Genes{{"U", "1"}});
  std::vector<Point> points;
  CHECK(recording.space(points).size().valid == 2);

  fs::resize_file(path, fs::file_size(path) - 12);
  CHECK_CONTAINS(input_error([&] { read_recording(path); }), "truncated");
}

TEST_CASE("a table reads the same as spreadsheets save it") {
  const Scratch scratch;
  for (const char* text : {"T,status,time_ms\n8,ok,1.5\n16,wrong,\n",
                           "\xef\xbb\xbfT;Status;Time_ms\r\n8;OK;1,5\r\n;;\r\n16;wrong\r\n",
                           "\"T\"\t\"status\"\t\"time_ms\"\n\n 8\t\"ok\"\t1.5\n16\twrong\t",
                           "My runs\n\nT,status,time_ms,,\n8,ok,1.5,,\n16,wrong,,,\n"}) {
    INFO(text);
    const Recording recording = read_recording(scratch.write("space.csv", text));
    REQUIRE(recording.rows.size() == 2);
    CHECK((recording.rows[0].genes == Genes{{"T", "8"}} && recording.rows[0].time_us == 1500 &&
           recording.rows[1].status == Status::wrong));
  }
}

TEST_CASE("remarks are no parameters, and a job reads only its own templates' rows") {
  const Scratch scratch;
  const fs::path remarks = scratch.write("a.csv", "T,status,time_ms,note\n32.0,ok,1,fast\n64.0,ok,2,\n");
  CHECK(read_recording(remarks).rows.at(0).genes == Genes{{"T", "32"}});
  const fs::path two =
      scratch.write("b.csv", "template,T,U,status,time_ms\na,1,,ok,1\nb,,1,ok,2\nb,,2,ok,3\n");
  CHECK(read_recording(two).rows.size() == 3);
  CHECK(read_recording(two, WantedRows{{"T"}, {"a"}}).rows.size() == 1);
}

TEST_CASE("each mistake in a recording has its message") {
  const Scratch scratch;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"T,time_ms\n", "space.csv:1:1: error: a recording's header needs"},
      {"T,status,time_ms\n", "no rows"},
      {"T,T,status,time_ms\n", "there twice"},
      {"T,status,time_ms\n8,fine,1\n", "space.csv:2:1: error: unknown status 'fine'"},
      {"T,status,time_ms\n8,ok,nan\n", "not a positive number"},
      {"T,status,time_ms,counter:relative_l2_error\n8,ok,1,n/a\n",
       "space.csv:2:1: error: counter:relative_l2_error is 'n/a'"},
      {"T,status,time_ms\n8,ok,1,5\n", "4 fields"},
      {"T,status,time_ms\n8,ok,1\n8,ok,2\n", "space.csv:3:1: error: this configuration has a row already"},
  };
  for (const auto& mistake : cases)
    CHECK_CONTAINS(input_error([&] { read_recording(scratch.write("space.csv", mistake.first)); }),
                   mistake.second);
  scratch.write("space.json", R"({"format": 2, "operator_hash": ""})");
  CHECK_CONTAINS(input_error([&] { read_recording(scratch / "space.csv"); }), "newer warpsmith");
}

}  // namespace
}  // namespace warpsmith::test
