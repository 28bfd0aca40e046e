// One HTTP POST, through libcurl, which is loaded only when the first is sent.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpsmith {

inline constexpr std::size_t max_reply_bytes = 1U << 20U;

struct HttpReply {
  /// 0 if no whole reply came; `body` then says why.
  long status = 0;
  std::string body;
  /// From Retry-After; 0 without one.
  double retry_seconds = 0;
  bool oversized = false;
  bool timed_out = false;
};

/// Redirects are not followed, so the headers reach no other host. It gives up once `cancelled` returns true.
HttpReply http_post(const std::string& url, const std::vector<std::string>& headers, const std::string& body,
                    double timeout_seconds, const std::function<bool()>& cancelled);

}  // namespace warpsmith
