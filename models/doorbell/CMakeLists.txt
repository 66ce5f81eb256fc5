stormsim_library(doorbell SOURCES doorbell_fifo.cpp qed_decoder.cpp USES stormsim_microcode)
