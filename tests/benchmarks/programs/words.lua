-- usage: words.lua LINES. Formats made-up text, splits it again, and sorts its words.
local counts, words = {}, {}
for number = 1, tonumber(arg[1]) do
    local line = {}
    for word = 1, 8 do
        line[word] = string.format("word%d", number * word * 7919 % 5003)
    end
    for word in table.concat(line, " "):gmatch("%w+") do
        if not counts[word] then
            words[#words + 1] = word
        end
        counts[word] = (counts[word] or 0) + 1
    end
end
table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
print(#words, words[1])
