// A host with two GPUs of 15 multiprocessors each.
64 bit machine two_gpus
{
	managed cudaCPU level 3(16384 Mb @ 16 b) : 2 children;
	shared cudaGPU level 2(1536 Mb @ 16 b) : 15 children;
	managed virtual shared cudaSM level 1(48 Kb @ 16 b) : 512 children;
	shared cudaThread level 0(48 Kb @ 16 b);
}
