#include "histogram.hpp"

#include <gtest/gtest.h>

#include <vector>

TEST(Histogram, OfNothingIsEmpty) { EXPECT_TRUE(histogram(nullptr, 0) == Histogram{}); }

TEST(Histogram, CountsTheLettersOfAWord) {
    const unsigned char word[] = "rosehips";
    const Histogram counts = histogram(word, 8);
    EXPECT_EQ(counts['s'], 2u);
    EXPECT_EQ(counts['r'], 1u);
    EXPECT_EQ(counts['x'], 0u);
}

TEST(Histogram, MatchesTheCpu) {
    std::vector<unsigned char> bytes(100003);
    Histogram expected{};
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        bytes[i] = i * i >> 5 & 0xff;
        ++expected[bytes[i]];
    }
    EXPECT_TRUE(histogram(bytes.data(), bytes.size()) == expected);
}
