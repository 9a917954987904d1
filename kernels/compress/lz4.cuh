// LZ4's block format, by one warp. A sequence is a token with two counts of 4 bits, the rest of the
// first count, that many literal bytes, a distance of 2 bytes, and the rest of the second count: so
// many bytes and 4 more repeat from that far back. The last sequence ends after its literals.
#pragma once

#include "kernels/core/integer.hpp"
#include "kernels/core/shuffle.cuh"
#include "kernels/ptx/vote.cuh"

namespace inlay::kernels::compress {

using Byte = unsigned char;

inline constexpr int damaged = -1;
inline constexpr int no_room = -2;
inline constexpr int too_long = -3;

inline constexpr unsigned least_match = 4;
inline constexpr unsigned token_limit = 15;

INLAY_DEVICE unsigned lowest_lane(unsigned lanes) {
  return ptx::highest_lane(lanes & (0 - lanes));
}

INLAY_DEVICE void copy_bytes(Byte* target, const Byte* source, unsigned count) {
  for (unsigned i = ptx::lane_id(); i < count; i += 32) target[i] = source[i];
}

/// Every lane keeps the same state.
template <int HashBits>
class Lz4Writer {
 public:
  INLAY_DEVICE Lz4Writer(const Byte* input, unsigned size, Byte* output, unsigned capacity)
      : input_(input), output_(output), size_(size), capacity_(capacity) {}

  /// Each lane tries one of 32 places. `table` has the low bits of where each hash last occurred.
  INLAY_DEVICE int run(UInt16* table) {
    const unsigned lane = ptx::lane_id();
    for (unsigned i = lane; i < 1U << HashBits; i += 32) table[i] = 0;
    for (unsigned base = 0; base + last_match_start <= size_; base = max(base + 32, anchor_)) {
      const unsigned place = base + lane;
      const bool may_start = place + last_match_start <= size_;
      const unsigned word = may_start ? word_at(place) : 0;
      const unsigned hash = word * 2654435761U >> (32 - HashBits);
      const unsigned same = ptx::lanes_with(hash);
      const unsigned earlier = same & ((1U << lane) - 1);
      ptx::sync_warp();
      const unsigned distance =
          earlier != 0 ? lane - ptx::highest_lane(earlier) : (place - table[hash]) & 0xffff;
      ptx::sync_warp();
      if (ptx::highest_lane(same) == lane) table[hash] = static_cast<UInt16>(place);
      unsigned found =
          ptx::lanes_where(may_start && distance - 1 < place && word_at(place - distance) == word);
      while (found != 0) {
        const unsigned first = lowest_lane(found);
        const unsigned back = shuffle(distance, first);
        if (!write(base + first, back, match_length(base + first, back))) return no_room;
        found = anchor_ - base < 32 ? found >> (anchor_ - base) << (anchor_ - base) : 0;
      }
    }
    return write(size_, 0, 0) ? static_cast<int>(written_) : no_room;
  }

 private:
  // The format keeps matches this far from the end.
  static constexpr unsigned last_match_start = 12;
  static constexpr unsigned last_literals = 5;

  [[nodiscard]] INLAY_DEVICE unsigned word_at(unsigned place) const {
    const Byte* const at = input_ + place;
    return at[0] | at[1] << 8 | at[2] << 16 | unsigned{at[3]} << 24;
  }

  [[nodiscard]] INLAY_DEVICE unsigned match_length(unsigned start, unsigned distance) const {
    for (unsigned length = least_match;; length += 32) {
      const unsigned place = start + length + ptx::lane_id();
      const unsigned ends = ptx::lanes_where(place + last_literals >= size_ ||
                                             input_[place] != input_[place - distance]);
      if (ends != 0) return length + lowest_lane(ends);
    }
  }

  static INLAY_DEVICE unsigned rest_bytes(unsigned count) {
    return count < token_limit ? 0 : (count - token_limit) / 255 + 1;
  }

  static INLAY_DEVICE Byte* write_rest(Byte* at, unsigned count) {
    const unsigned bytes = rest_bytes(count);
    for (unsigned i = ptx::lane_id(); i < bytes; i += 32)
      at[i] = i + 1 < bytes ? 255 : (count - token_limit) % 255;
    return at + bytes;
  }

  /// The literals up to `start`, and a match unless its length is 0. Returns whether they fit.
  INLAY_DEVICE bool write(unsigned start, unsigned distance, unsigned length) {
    const unsigned literals = start - anchor_;
    const unsigned extra = length == 0 ? 0 : length - least_match;
    const unsigned bytes =
        1 + rest_bytes(literals) + literals + (length == 0 ? 0 : 2) + rest_bytes(extra);
    if (bytes > capacity_ - written_) return false;
    Byte* at = output_ + written_;
    if (ptx::lane_id() == 0) *at = min(literals, token_limit) << 4 | min(extra, token_limit);
    at = write_rest(at + 1, literals);
    copy_bytes(at, input_ + anchor_, literals);
    if (length != 0) {
      if (ptx::lane_id() < 2) at[literals + ptx::lane_id()] = distance >> 8 * ptx::lane_id();
      write_rest(at + literals + 2, extra);
    }
    written_ += bytes;
    anchor_ = start + length;
    return true;
  }

  const Byte* input_;
  Byte* output_;
  unsigned size_;
  unsigned capacity_;
  unsigned anchor_ = 0;  // The first byte that no sequence has yet.
  unsigned written_ = 0;
};

/// The sequences that start in the next 32 bytes, a lane for each, up to the first that has a long
/// count, is the last or is damaged. Their matches are then fetched together.
class Lz4Group {
 public:
  unsigned read = 0;  ///< 0 if the next sequence has to go alone.
  unsigned written = 0;

  /// `before` bytes are there for a match to repeat.
  INLAY_DEVICE Lz4Group(const Byte* input, unsigned size, unsigned before, unsigned room) {
    const unsigned lane = ptx::lane_id();
    unsigned place = lane;
    bool is_plain = true;
    const auto next = [&]() -> unsigned { return ++place < size ? input[place - 1] : 0; };
    const auto whole_count = [&](unsigned count) {
      if (count == token_limit) count += next();
      is_plain = is_plain && count < token_limit + 255;
      return count;
    };
    const unsigned token = next();
    const unsigned literals = whole_count(token >> 4);
    literals_end_ = place += literals;
    distance_ = next();
    distance_ |= next() << 8;
    const unsigned length = whole_count(token & token_limit) + least_match;

    const unsigned members = chain(is_plain && place < size, place);
    if (members == 0) return;
    const bool is_member = (members >> lane & 1) != 0;
    end_ = is_member ? literals + length : 0;
    INLAY_UNROLL
    for (unsigned step = 1; step < 32; step *= 2) {
      const unsigned earlier = shuffle(end_, (lane - step) % 32);
      if (lane >= step) end_ += earlier;
    }
    match_start_ = end_ - length;
    const unsigned total = shuffle(end_, 31);
    const bool reaches_outside = is_member && distance_ - 1 >= before + match_start_;
    if (ptx::lanes_where(reaches_outside) != 0 || total > room) return;
    read = shuffle(place, ptx::highest_lane(members));
    written = total;
  }

  /// A lane writes a byte.
  INLAY_DEVICE void write(const Byte* input, Byte* output) const {
    const int lane = static_cast<int>(ptx::lane_id());
    for (int first = 0; first < static_cast<int>(written); first += 32) {
      const int place = first + lane;
      unsigned owner = 0;
      INLAY_UNROLL
      for (unsigned step = 16; step > 0; step /= 2) {
        if (static_cast<int>(shuffle(end_, owner + step - 1)) <= place) owner += step;
      }
      const unsigned match = shuffle(distance_ << 16 | (match_start_ & 0xffff), owner);
      const int into_match = place - static_cast<int>(match & 0xffff);
      const int literal = static_cast<int>(shuffle(literals_end_, owner)) + into_match;
      const int repeated = place - static_cast<int>(match >> 16);
      const bool exists = place < static_cast<int>(written);
      const bool is_from_lane = exists && into_match >= 0 && repeated >= first;
      ptx::sync_warp();
      unsigned byte = 0;
      if (exists && !is_from_lane) byte = *(into_match < 0 ? input + literal : output + repeated);
      if (ptx::lanes_where(is_from_lane) != 0) {
        unsigned source = is_from_lane ? repeated - first : lane;
        INLAY_UNROLL
        for (unsigned reach = 1; reach < 32; reach *= 2) source = shuffle(source, source);
        byte = shuffle(byte, source);
      }
      if (exists) output[place] = byte;
    }
  }

 private:
  /// The lanes on the way from lane 0, where each leads to `next`, before one that is not usable.
  static INLAY_DEVICE unsigned chain(bool is_usable, unsigned next) {
    unsigned lanes = is_usable ? 1U << ptx::lane_id() : 0;
    if (!is_usable) next = 32;
    INLAY_UNROLL
    for (unsigned reach = 1; 3 * reach < 32; reach *= 2) {  // A sequence has at least 3 bytes.
      const unsigned source = next < 32 ? next : ptx::lane_id();
      lanes |= shuffle(lanes, source);
      next = shuffle(next, source);
    }
    return shuffle(lanes, 0);
  }

  // From the group's start, in the input for the first and else in the output.
  unsigned literals_end_ = 0;
  unsigned match_start_ = 0;
  unsigned end_ = 0;
  unsigned distance_ = 0;
};

/// Trusts nothing of the input. With a null `output` it only measures. `capacity` is below 2^30.
INLAY_DEVICE int read_lz4(const Byte* input, unsigned size, Byte* output, unsigned capacity) {
  unsigned read = 0;
  unsigned written = 0;
  // A count that the input cuts off leaves `read` beyond its end.
  const auto whole_count = [&](unsigned count) {
    for (bool goes_on = count == token_limit; goes_on && count <= capacity; ++read) {
      const unsigned more = read < size ? input[read] : 0;
      count += more;
      goes_on = more == 255;
    }
    return count;
  };
  while (read < size) {
    const Lz4Group group(input + read, size - read, written, capacity - written);
    if (group.read != 0) {
      if (output != nullptr) group.write(input + read, output + written);
      read += group.read;
      written += group.written;
      continue;
    }
    const unsigned token = input[read++];
    const unsigned literals = whole_count(token >> 4);
    if (read > size || literals > size - read) return damaged;
    if (literals > capacity - written) return no_room;
    if (output != nullptr) copy_bytes(output + written, input + read, literals);
    read += literals;
    written += literals;
    if (read == size) return static_cast<int>(written);
    if (size - read < 2) return damaged;
    const unsigned distance = input[read] | input[read + 1] << 8;
    read += 2;
    const unsigned length = whole_count(token & token_limit) + least_match;
    if (distance - 1 >= written || read > size) return damaged;
    if (length > capacity - written) return no_room;
    ptx::sync_warp();
    // A match that overlaps itself repeats the bytes before it.
    for (unsigned i = ptx::lane_id(); output != nullptr && i < length; i += 32) {
      output[written + i] = output[written - distance + (i < distance ? i : i % distance)];
    }
    written += length;
  }
  return damaged;
}

}  // namespace inlay::kernels::compress
