#include "repack/harness.hpp"

using namespace test;
using names = std::vector<std::string>;

BOOST_AUTO_TEST_SUITE(syntax)

BOOST_AUTO_TEST_CASE(every_filter_and_layout_is_read) {
  const auto options = asking(
      "-f GZIP=4 -f SZIP=8,EC -f SOFF=3,DS -f UD=307,1,2,9,5 -f ZSTD=-5 -f LZ4 -f NBIT -f FLET -f "
      "SHUF -f NONE -l CHUNK=20x1x300");
  const auto& filters = options.filters;
  BOOST_TEST(filters.size() == 10U);
  BOOST_TEST(std::get<wharf::gzip>(filters[0]).level == 4);
  BOOST_TEST(std::get<wharf::szip>(filters[1]).pixels_per_block == 8U);
  BOOST_TEST((std::get<wharf::szip>(filters[1]).coding == wharf::szip::method::entropy));
  BOOST_TEST(std::get<wharf::scale_offset>(filters[2]).factor == 3);
  BOOST_TEST(
      (std::get<wharf::scale_offset>(filters[2]).kind == wharf::scale_offset::method::decimal));
  const auto& plugin = std::get<wharf::plugin_filter>(filters[3]);
  BOOST_TEST((plugin.id == 307 && plugin.optional && plugin.parameters == std::vector{9U, 5U}));
  BOOST_TEST(std::get<wharf::zstd>(filters[4]).level == -5);
  BOOST_TEST(std::get<wharf::chunked>(options.layout).shape ==
             (std::vector<std::uint64_t>{20, 1, 300}));
  for (const char* text : {"-l CONTI", "-l CONTIGUOUS", "-l CHUNK=NONE"})
    BOOST_TEST(std::holds_alternative<wharf::contiguous>(asking(text).layout));
  BOOST_TEST(std::holds_alternative<wharf::compact>(asking("-l COMPA").layout));
  BOOST_TEST(asking("-f :SHUF").filters.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_malformed_request_is_shown_the_right_form) {
  for (const auto& [text, form] : std::vector<std::pair<std::string, std::string>>{
           {"-f GZIP", "GZIP=level"},
           {"-f GZIP=", "GZIP=level"},
           {"-f GZIP=6x", "GZIP=level"},
           {"-f GZIP=1,2", "GZIP=level"},
           {"-f GZIP=99999999999", "GZIP=level"},
           {"-f gzip=6", "they are GZIP"},
           {"-f SHUF=1", "write it as SHUF"},
           {"-f SZIP=8", "NN|EC"},
           {"-f SOFF=2,XX", "IN|DS"},
           {"-f UD=32013,4,1,0,0,1", "UD=number,flag,count"},
           {"-f UD=307,0,4000000000,1", "UD=number"},
           {"-l CHUNK", "CHUNK=AxB"},
           {"-l CHUNK=10x", "CHUNK=AxB"},
           {"-l CHUNK=-1", "CHUNK=AxB"},
           {"-l CONTI -l COMPA", "second layout"},
           {"-f a,,b:SHUF", "empty object name"},
           {"\n\n-x SHUF", "line 3: expected -f or -l"},
           {"-f", "has no value"},
           {"-f 'a:SHUF", "not closed"}})
    TEST_CONTAINS(error_of([&, text = text] { asking(text); }), form);
}

BOOST_AUTO_TEST_CASE(a_file_reads_the_same_however_it_was_saved) {
  for (const char* text :
       {"-f a b,/c:GZIP=1 -l CONTI", "\xEF\xBB\xBF-f a b,/c:GZIP=1\r\n\r\n-l CONTI\r\n",
        "# settings\n  -f \t a b,/c:GZIP=1   # why\n\n\n-l\nCONTI",
        "-f \"a b,/c:GZIP=1\" \\\n -l 'CONTI'", "--filter=a b,/c: GZIP = 1\r--layout CONTI",
        "-f 'a b',/c:GZIP=1 -l CONTI", "--filter='a b,/c:GZIP=1' --layout=CONTI"}) {
    BOOST_TEST_CONTEXT(text) {
      const auto options = asking(text);
      BOOST_TEST_REQUIRE(options.objects.size() == 1U);
      BOOST_TEST(options.objects[0].names == (names{"a b", "/c"}));
      BOOST_TEST(std::get<wharf::gzip>(options.objects[0].filters.at(0)).level == 1);
      BOOST_TEST(std::holds_alternative<wharf::contiguous>(options.layout));
    }
  }
  BOOST_TEST(asking(R"(-f t:0,x\,y,run#2:SHUF)").objects[0].names ==
             (names{"t:0", "x,y", "run#2"}));
  TEST_CONTAINS(error_of([] { asking(std::string_view("-\0f\0", 4)); }), "UTF-8");
}

BOOST_AUTO_TEST_SUITE_END()
