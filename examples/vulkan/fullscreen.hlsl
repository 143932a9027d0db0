// One triangle that covers the screen.
void main(uint id : SV_VertexID, out float2 uv : TEXCOORD0, out float4 position : SV_Position)
{
    uv = float2(id & 1, id >> 1) * 2;
    position = float4(uv * 2 - 1, 0, 1);
}
