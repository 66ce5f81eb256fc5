# Draws the README's picture from its sweep: gnuplot -c picture.gnuplot results.csv
# There is no background, and each colour reads on white and on black.
set terminal svg size 640,300 font "sans-serif,13"
set datafile separator comma
set datafile columnheaders
ink = "#7d8590"
set linetype 1 linecolor rgb "#d95f02" linewidth 2 pointtype 7 pointsize 0.5
set linetype 2 linecolor rgb "#1b9e77" linewidth 2 pointtype 5 pointsize 0.5
set linetype 3 linecolor rgb "#3b82f6" linewidth 2 pointtype 9 pointsize 0.7

set border 3 linecolor rgb ink
set tics out nomirror textcolor rgb ink
set logscale x 2
set yrange [0:*]
set ytics 1
set xlabel "QPs (each Write goes to a random one)" textcolor rgb ink
set ylabel "Million 64-byte Writes a second" textcolor rgb ink
set key bottom left Left reverse textcolor rgb ink

plot for [slots in "256 1024 4096"] ARG1 \
    using (column("context_cache.entries") == slots + 0 ? column("workload.qps") : NaN):"message_rate_mpps" \
    with linespoints title "Context cache of ".slots." slots"
