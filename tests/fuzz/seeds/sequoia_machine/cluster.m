// racks
64 bit machine rack-1 { /* two levels */ virtual cluster level 1(1 Tb@1b):1 child; smp level 0(2048Mb@1 Kb); };
