// usage: concordance LINES. Splits made-up text with a regular expression, and ranks its words.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

using Places = std::map<std::string, std::vector<long>>;

std::string make_line(long number)
{
    std::ostringstream line;
    for (long word = 1; word <= 8; word++)
        line << "word" << number * word * 7919 % 5003 << (word % 3 ? " " : ", ");
    return line.str();
}

void add_words(Places &places, const std::regex &word, const std::string &line, long number)
{
    for (std::sregex_iterator match(line.begin(), line.end(), word), end; match != end; ++match)
        places[match->str()].push_back(number);
}

std::vector<std::pair<size_t, std::string>> rank(const Places &places)
{
    std::vector<std::pair<size_t, std::string>> ranking;
    for (const auto &[word, lines] : places)
        ranking.emplace_back(lines.size(), word);
    std::sort(ranking.rbegin(), ranking.rend());
    return ranking;
}

int main(int argc, char **argv)
try {
    const std::regex word("[a-z]+[0-9]*");
    Places places;
    for (long number = argc == 2 ? std::stol(argv[1]) : 1; number > 0; number--)
        add_words(places, word, make_line(number), number);
    std::cout << places.size() << ' ' << rank(places).at(0).second << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
