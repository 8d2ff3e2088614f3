# usage: words.pl LINES. Formats made-up text, splits it again, and sorts its words.
use strict;
use warnings;

my %counts;
for my $number (1 .. $ARGV[0]) {
    my $line = join ' ', map { sprintf 'word%d', $number * $_ * 7919 % 5003 } 1 .. 8;
    $counts{$_}++ for $line =~ /(\w+)/g;
}
my @words = sort { $counts{$b} <=> $counts{$a} or $a cmp $b } keys %counts;
print scalar(@words), " $words[0]\n";
