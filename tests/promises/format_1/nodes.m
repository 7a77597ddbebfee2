64 bit machine nodes
{
	managed virtual cluster level 2(65536 Mb @ 1 b) : 16 children;
	managed smp level 1(4096 Mb @ 1 b) : 2 children;
	shared smp level 0(2 Mb @ 1 b);
}
