32 bit machine pair
{
	managed cudaCPU level 3(8 Gb @ 64 b) : 2 children;
	shared cudaGPU level 2(512 Mb @ 256 b) : 30 children;
	virtual shared cudaSM level 1(16 Kb @ 4 b) : 512 children;
	cudaThread level 0(16 KiB @ 4 b);
}
